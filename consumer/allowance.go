package consumer

import "sync"

const (
	allowanceBurst   = 10
	successesPerLoss = 100
)

// allowance limits the dead letters that may be no fault of their records: to
// allowanceBurst, and one more for every successesPerLoss successes. So a broken
// model or topic cannot drain the input. The zero value is a whole allowance.
type allowance struct {
	mu   sync.Mutex
	owed int // successes needed to earn it all back
}

func (a *allowance) earn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.owed = max(0, a.owed-1)
}

// spend reports whether there may be one more dead letter.
func (a *allowance) spend() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.owed > (allowanceBurst-1)*successesPerLoss {
		return false
	}
	a.owed += successesPerLoss
	return true
}
