package consumer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Headers that a dead letter has besides the original's.
const (
	HeaderCause     = "byline.cause"
	HeaderDetail    = "byline.detail"
	HeaderTopic     = "byline.source.topic"
	HeaderPartition = "byline.source.partition"
	HeaderOffset    = "byline.source.offset"
	// HeaderOmitted lists the parts of the original that did not fit, if any.
	HeaderOmitted = "byline.omitted"
)

var letterHeaders = []string{HeaderCause, HeaderDetail, HeaderTopic, HeaderPartition, HeaderOffset, HeaderOmitted}

// Causes of the dead letters that are not a Processor's rejections.
const (
	causePoison   = "poison"
	causeRefused  = "verdict_refused"
	causeOversize = "record_too_large"
)

const maxDetailBytes = 512

var errUndeliverable = errors.New("the topic refuses even a bare dead letter")

// message is one record to write.
type message struct {
	job        *job
	key, value []byte
	headers    []Header

	deadLetter bool
	omitted    omission
	squeezed   bool // too large as it was: goes alone, with gzip
	limit      int  // if set, the most messages in a batch that starts with this
	settled    bool
	refusal    error // why a settled verdict is not in its topic
}

// omission is what a dead letter leaves out of its original.
type omission string

const (
	omitNothing omission = ""
	omitValue   omission = "value"
	omitAll     omission = "key,value,headers"
)

func verdictOf(j *job) *message {
	if j.rejection != nil {
		return nil
	}
	return &message{job: j, key: j.Key, value: j.verdict.Value, headers: j.carried}
}

func flaggedOf(j *job) *message {
	if !j.verdict.Flagged {
		return nil
	}
	return verdictOf(j)
}

func deadLetterOf(j *job) *message {
	if j.rejection == nil {
		return nil
	}
	if j.oversize > 0 {
		return deadLetter(j, omitAll)
	}
	return deadLetter(j, omitNothing)
}

func deadLetter(j *job, omit omission) *message {
	m := &message{job: j, key: j.Key, value: j.Value, deadLetter: true, omitted: omit}
	detail := j.rejection.Detail
	added := append([]Header{
		{Key: HeaderCause, Value: []byte(j.rejection.Cause)},
		{Key: HeaderDetail, Value: []byte(strings.ToValidUTF8(detail[:min(len(detail), maxDetailBytes)], ""))},
		{Key: HeaderTopic, Value: []byte(j.Topic)},
		{Key: HeaderPartition, Value: []byte(strconv.Itoa(j.Partition))},
		{Key: HeaderOffset, Value: []byte(strconv.FormatInt(j.Offset, 10))},
	}, j.carried...)
	if omit != omitNothing {
		m.value = []byte{} // null would be a tombstone
		added = append(added, Header{Key: HeaderOmitted, Value: []byte(omit)})
	}
	if omit == omitAll {
		m.key, m.headers = nil, added
		return m
	}
	// Replay trusts a letter's headers, so none of them may be the producer's.
	m.headers = append(slices.DeleteFunc(slices.Clone(j.Headers), func(h Header) bool {
		return slices.Contains(letterHeaders, h.Key) || slices.ContainsFunc(added, func(a Header) bool { return a.Key == h.Key })
	}), added...)
	return m
}

// refused decides what becomes of a message that a topic refused on its own. It
// is compressed; then a verdict becomes a dead letter, and a dead letter sheds
// parts of the original, which its source headers still point to.
func (m *message) refused(topic string, reason error) error {
	switch {
	case tooLarge(reason) && !m.squeezed:
		m.squeezed = true
	case !m.deadLetter:
		m.job.rejection = &Rejection{Cause: causeRefused, Detail: fmt.Sprintf("topic %s: %v", topic, reason)}
		m.settled, m.refusal = true, reason
	case tooLarge(reason) && m.omitted == omitNothing:
		*m = *deadLetter(m.job, omitValue)
	case tooLarge(reason) && m.omitted == omitValue:
		*m = *deadLetter(m.job, omitAll)
	default:
		return fmt.Errorf("%w for %s: %w", errUndeliverable, m.job.source(), reason)
	}
	return nil
}
