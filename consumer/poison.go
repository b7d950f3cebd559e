package consumer

import "sync"

const (
	// poisonStrikes is how often in a row a record must fail, each time followed
	// by a probe that succeeds, before the fault is taken for the record's.
	poisonStrikes = 5

	// maxProbeBytes keeps probes cheap, where there is a choice.
	maxProbeBytes = 32 << 10
)

// jury tells a poison record from a failing runtime.
type jury struct {
	convictions allowance // since a probe can mislead, as when only long articles fail

	mu      sync.Mutex
	control Record // a record that the model is known to score
}

// succeeded notes a record that the model scored. It prefers a long control,
// which is likelier to fail when memory is short.
func (j *jury) succeeded(r Record) {
	j.convictions.earn()
	j.mu.Lock()
	defer j.mu.Unlock()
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
