package consumer

import "sync"

const (
	// poisonStrikes is how often in a row a record must fail, each time followed
	// by a probe that succeeds, before the fault is taken for the record's.
	poisonStrikes = 5

	// At most poisonBurst records are called poison, and one more for every
	// successesPerPoison verdicts. A probe can mislead, as when it is an article
	// that never reaches the model; this keeps the topic out of the dead letters.
	poisonBurst        = 10
	successesPerPoison = 100

	// maxProbeBytes keeps probes cheap, where there is a choice.
	maxProbeBytes = 32 << 10
)

// jury tells a poison record from a failing runtime.
type jury struct {
	mu      sync.Mutex
	control Record // a record known to succeed
	owed    int    // successes needed to earn the whole allowance back
}

// succeeded prefers a long control, since a short one may bypass the model.
func (j *jury) succeeded(r Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.owed = max(0, j.owed-1)
	have, offered := len(j.control.Value), len(r.Value)
	if !j.control.Probe || offered <= maxProbeBytes && (offered >= have || have > maxProbeBytes) {
		r.Probe = true
		j.control = r
	}
}

// probe returns the control, if any record has succeeded yet.
func (j *jury) probe() (Record, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.control, j.control.Probe
}

// convict reports whether one more record may be called poison.
func (j *jury) convict() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.owed > (poisonBurst-1)*successesPerPoison {
		return false
	}
	j.owed += successesPerPoison
	return true
}
