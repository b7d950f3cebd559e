package consumer

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// plainName keeps what a foreign header may hold out of the summary and the log.
var plainName = regexp.MustCompile(`^[\w.-]{1,249}$`)

// letter is a record of the dead-letter topic, on its way back.
type letter struct {
	Record
	cause        string
	origin       partitionID
	originOffset int64
	omitted      omission

	// A letter whose cause was not chosen has neither a message nor a problem.
	message *message
	problem string // why it cannot be sent
	tried   bool   // false if it waits with all of its kind, whatever it holds
}

func openLetter(r Record) *letter {
	headers := (*carrier)(&r.Headers)
	cause, topic, omitted := headers.Get(HeaderCause), headers.Get(HeaderTopic), omission(headers.Get(HeaderOmitted))
	partition, partitionErr := strconv.ParseUint(headers.Get(HeaderPartition), 10, 31)
	offset, offsetErr := strconv.ParseUint(headers.Get(HeaderOffset), 10, 62)
	tombstone := r.Value == nil && omitted == omitNothing
	if !plainName.MatchString(cause) || !plainName.MatchString(topic) || partitionErr != nil || offsetErr != nil || tombstone {
		return &letter{Record: r, cause: Foreign}
	}
	return &letter{Record: r, cause: cause, origin: partitionID{topic, int32(partition)}, originOffset: int64(offset), omitted: omitted}
}

func (l *letter) size() int {
	if m := l.message; m != nil {
		return sizeOf(m.key, m.value, m.headers)
	}
	return sizeOf(l.Key, l.Value, l.Headers)
}

// address gives a letter its message, or its problem.
func (r *replay) address(ctx context.Context, l *letter) error {
	partitions := r.client.cluster.layout.Load().partitions(l.origin.topic)
	switch {
	case l.cause == Foreign:
		l.problem = "it lacks the headers or the value of a dead letter"
	case !slices.Contains(r.inputs, l.origin.topic):
		l.problem = fmt.Sprintf("it came from %s, which input-topic does not list", l.origin.topic)
	case int(l.origin.partition) >= partitions:
		l.problem, l.tried = fmt.Sprintf("it came from %s, which does not exist", l.origin), partitions > 0
	case l.omitted == omitNothing:
		l.carry(l.Record)
	default:
		return r.restore(ctx, l)
	}
	return nil
}

// restore takes from the input topic what did not fit in the letter.
func (r *replay) restore(ctx context.Context, l *letter) error {
	end, err := r.end(ctx, l.origin)
	if err != nil {
		return err
	}
	for original, err := range r.records(ctx, l.origin, l.originOffset, min(l.originOffset+1, end)) {
		if err != nil {
			return err
		}
		// In a recreated topic, the offset holds another record.
		if original.Value != nil && (l.omitted == omitAll || bytes.Equal(original.Key, l.Key)) {
			l.carry(original)
			return nil
		}
	}
	l.problem, l.tried = fmt.Sprintf("its value was omitted, and the original is no longer at %s@%d", l.origin, l.originOffset), true
	return nil
}

func (l *letter) carry(original Record) {
	headers := slices.DeleteFunc(slices.Clone(original.Headers), func(h Header) bool { return slices.Contains(letterHeaders, h.Key) })
	l.message, l.tried = &message{job: new(job), key: original.Key, value: original.Value, headers: headers}, true
}
