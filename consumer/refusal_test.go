package consumer_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"byline/consumer"
)

// verbose is echo, with a flagged verdict too large for a small topic.
func verbose(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
	v, err := echo(ctx, record)
	if v.Flagged {
		v.Value = append(v.Value, " "+noise(9000)...)
	}
	return v, err
}

func TestRefusingTopicCannotDrainTheInput(t *testing.T) {
	t.Parallel()
	tooSmall := func(r *rig, topic string) {
		r.createTopic(topic, 1, "max.message.bytes", "200")
		r.withTopics(topic)
	}
	compacted := func(r *rig, topic string) {
		r.withTopics().fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.InvalidRecord, Count: -1})
	}
	for name, c := range map[string]struct {
		misconfigure func(*rig, string)
		flagged      bool
		setting      string
	}{
		"small output":     {tooSmall, false, "max.message.bytes"},
		"small flagged":    {tooSmall, true, "max.message.bytes"},
		"compacted output": {compacted, false, "cleanup.policy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := embedded(t, nil)
			r.cfg.QueueRecords = 4 // the allowance spans writes
			topic := r.cfg.OutputTopic
			if c.flagged {
				topic = r.cfg.FlaggedTopic
			}
			c.misconfigure(r, topic)
			r.produce(texts(slices.Repeat([]string{"ai"}, 50)...)...)
			err := r.start(verbose).wait()
			require.ErrorContains(t, err, "topic "+topic+" refuses")
			require.ErrorContains(t, err, c.setting)
			letters := len(r.read(r.cfg.DeadLetterTopic))
			assert.LessOrEqual(t, letters, 10)
			assert.EqualValues(t, letters, r.committed(r.input, 0))
		})
	}
}

func TestRareRefusalsAreEarnedBack(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.createTopic(r.cfg.OutputTopic, 1, "max.message.bytes", "4000")
	r.withTopics(r.cfg.OutputTopic).produce(texts(slices.Concat(slices.Repeat([]string{"ai"}, 10), slices.Repeat([]string{"human"}, 100), []string{"ai"})...)...)
	r.start(verbose)
	r.awaitCommitted()
	assert.Len(t, r.read(r.cfg.DeadLetterTopic), 11)
}

func TestVerdictThatOnlyTheFlaggedTopicRefusesAlsoGetsALetter(t *testing.T) {
	t.Parallel()
	r := bareBroker(t)
	r.createTopic(r.cfg.FlaggedTopic, 1, "max.message.bytes", "200")
	r.withTopics(r.cfg.FlaggedTopic).produce(texts("ai")...)
	r.start(verbose)
	r.awaitCommitted()
	assert.Equal(t, []string{"ai"}, r.answered())
	dead := r.read(r.cfg.DeadLetterTopic)
	require.Len(t, dead, 1)
	assert.Contains(t, header(dead[0], consumer.HeaderDetail), r.cfg.FlaggedTopic)
}
