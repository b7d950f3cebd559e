package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"time"
)

// The auditor spells out the formats itself, as any reader of the topics would.
type (
	article struct {
		ID   string `json:"id"`
		Text string `json:"text"`
	}
	verdict struct {
		ID, Label string
		Source    source
	}
	source struct {
		Topic     string
		Partition int32
		Offset    int64
	}
)

func (s source) String() string { return fmt.Sprintf("%s/%d@%d", s.Topic, s.Partition, s.Offset) }

// findings is the outcome of an audit.
type findings struct {
	records, verdicts, flagged, deadLetters, tombstones int

	// Violations, each described.
	missing, conflicting, reordered, unflagged []string

	duplicates []time.Time // when each repeat, in any output topic, was written
}

// audit compares what was written with the input.
func audit(t topics[[]record]) *findings {
	f := &findings{records: len(t.input)}
	verdicts := f.firstDeliveries(t.verdicts, verdictSource)
	flagged := f.firstDeliveries(t.flagged, verdictSource)
	dead := f.firstDeliveries(t.dead, deadLetterSource)
	f.verdicts, f.flagged, f.deadLetters = len(verdicts), len(flagged), len(dead)

	// Each input takes the answers that it is due, so any that are left are wrong.
	for _, in := range t.input {
		at := source{in.Topic, in.Partition, in.Offset}
		a := decode[article](in)
		switch {
		case in.Payload == nil:
			f.tombstones++
		case a.Text == "":
			if letter, ok := take(dead, at); !ok {
				note(&f.missing, "%s has no dead letter", at)
			} else if !sameContent(letter, in) {
				note(&f.conflicting, "the dead letter of %s is not the original", at)
			}
		default:
			out, ok := take(verdicts, at)
			if !ok {
				note(&f.missing, "%s has no verdict", at)
				continue
			}
			v := decode[verdict](out)
			if v.ID != a.ID || !reflect.DeepEqual(out.Key, in.Key) {
				note(&f.conflicting, "the verdict of %s has another id or key", at)
			}
			if v.Label != "ai" && v.Label != "mixed" {
				continue
			}
			if alert, ok := take(flagged, at); !ok {
				note(&f.unflagged, "%s is %s, and not in the flagged topic", at, v.Label)
			} else if !sameContent(alert, out) {
				note(&f.conflicting, "%s has another verdict in the flagged topic", at)
			}
		}
	}
	for _, left := range []map[source]record{verdicts, flagged, dead} {
		for at, r := range left {
			note(&f.conflicting, "%s should have nothing in %s", at, r.Topic)
		}
	}
	return f
}

// firstDeliveries checks their order, and that each repeat is the same.
func (f *findings) firstDeliveries(records []record, sourceOf func(record) source) map[source]record {
	type path struct{ from, to int32 }
	first, latest := map[source]record{}, map[path]int64{}
	for _, r := range records {
		at := sourceOf(r)
		if earlier, ok := first[at]; ok {
			f.duplicates = append(f.duplicates, time.UnixMilli(r.Millis))
			if !sameContent(earlier, r) {
				note(&f.conflicting, "%s has two different answers in %s", at, r.Topic)
			}
			continue
		}
		first[at] = r
		p := path{at.Partition, r.Partition}
		if at.Offset < latest[p] {
			note(&f.reordered, "%s comes after offset %d in %s/%d", at, latest[p], r.Topic, r.Partition)
		}
		latest[p] = max(latest[p], at.Offset)
	}
	return first
}

func verdictSource(r record) source { return decode[verdict](r).Source }

// deadLetterSource is no input's source if the headers are wrong.
func deadLetterSource(r record) source {
	partition, partitionErr := strconv.ParseInt(r.header("byline.source.partition"), 10, 32)
	offset, offsetErr := strconv.ParseInt(r.header("byline.source.offset"), 10, 64)
	if partitionErr != nil || offsetErr != nil {
		return source{}
	}
	return source{r.header("byline.source.topic"), int32(partition), offset}
}

// decode returns the zero value for what is not such JSON.
func decode[T any](r record) (value T) {
	var decoded T
	if r.Payload != nil && json.Unmarshal([]byte(*r.Payload), &decoded) == nil {
		return decoded
	}
	return value
}

func take(records map[source]record, at source) (record, bool) {
	r, ok := records[at]
	delete(records, at)
	return r, ok
}

func sameContent(a, b record) bool {
	return reflect.DeepEqual(a.Key, b.Key) && reflect.DeepEqual(a.Payload, b.Payload)
}

func note(violations *[]string, format string, args ...any) {
	*violations = append(*violations, fmt.Sprintf(format, args...))
}

// err gives an example of each kind of violation.
func (f *findings) err() error {
	var errs []error
	for _, violations := range [][]string{f.missing, f.conflicting, f.reordered, f.unflagged} {
		if len(violations) > 0 {
			errs = append(errs, fmt.Errorf("%s (1 of %d)", violations[0], len(violations)))
		}
	}
	return errors.Join(errs...)
}

func (f *findings) print(w io.Writer, scenario string) {
	table(w,
		[]any{"Scenario", "Records", "Verdicts", "Flagged", "Dead letters", "Tombstones", "Missing", "Conflicting", "Out of order", "Not flagged", "Duplicates"},
		[]any{scenario, f.records, f.verdicts, f.flagged, f.deadLetters, f.tombstones,
			len(f.missing), len(f.conflicting), len(f.reordered), len(f.unflagged), len(f.duplicates)})
}
