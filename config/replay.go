package config

import "cmp"

// Replay is the settings of sending dead letters back.
type Replay struct {
	Causes []string `name:"cause" help:"Send only the dead letters with these causes. The others wait for a later run."`
	DryRun bool     `name:"dry-run" help:"Count the dead letters by cause; send nothing and record nothing."`
	Group  string   `name:"replay-group" help:"Consumer group that records what has been sent. Default: the workers' group followed by .replay."`
}

// GroupFor names the group that holds a replay's progress.
func (r Replay) GroupFor(k Kafka) string { return cmp.Or(r.Group, k.Group+".replay") }
