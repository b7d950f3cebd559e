package consumer_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/consumer"
)

var errRuntime = errors.New("out of device memory")

func TestConcurrencyIsFilledAndKept(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(texts(slices.Repeat([]string{"one partition"}, 20)...)...)
	g := r.newGate()
	r.start(g.holding(""))
	r.awaitGate(g, concurrency, 0)
	time.Sleep(200 * time.Millisecond) // room for an overrun to show
	held, _ := g.counts()
	assert.Equal(t, concurrency, held)
}

func TestRuntimeOutageMakesNoDeadLetters(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	var broken atomic.Bool
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		if broken.Load() {
			return consumer.Verdict{}, errRuntime
		}
		return echo(ctx, record)
	})
	records := articles(100)
	r.produce(records[:10]...)
	r.awaitCommitted()

	broken.Store(true)
	r.produce(records[10:]...)
	w.awaitLog("attempts=8") // more than would make a record poison
	broken.Store(false)
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
}

func TestPoisonIsDeadLetteredAlone(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	// The first comes before any success, and nothing follows the last.
	r.produce(texts("fails", "one", "panics with private text", "two", "empty verdict")...)
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		switch record.Offset {
		case 0:
			return consumer.Verdict{}, errRuntime
		case 2:
			panic(string(record.Value))
		case 4:
			return consumer.Verdict{}, nil
		}
		return echo(ctx, record)
	}, func(o *consumer.Options) { o.Concurrency = 1 })
	r.awaitCommitted()

	assert.Equal(t, []string{"one", "two"}, r.answered())
	dead := r.read(r.cfg.DeadLetterTopic)
	require.Len(t, dead, 3)
	for i, detail := range []string{errRuntime.Error(), "panic", "empty verdict"} {
		assert.Equal(t, "poison", header(dead[i], consumer.HeaderCause))
		assert.Contains(t, header(dead[i], consumer.HeaderDetail), detail)
	}
	assert.NotContains(t, w.logged(), "private text")
}

func TestMisleadingProbeCannotDrainTheTopic(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	r.produce(texts(append([]string{"the only one that fits in memory"}, slices.Repeat([]string{"article"}, 200)...)...)...)
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		if record.Offset > 0 {
			return consumer.Verdict{}, errRuntime
		}
		return echo(ctx, record)
	})
	w.awaitLog("attempts=8")
	w.stop()
	assert.LessOrEqual(t, len(r.read(r.cfg.DeadLetterTopic)), 10)
	assert.LessOrEqual(t, r.committed(r.input, 0), int64(11))
}

func TestAbstentionsDoNotVouchForTheModel(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	var broken atomic.Bool
	w := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		v, err := echo(ctx, record)
		if v.Unscored = record.Offset == 1; broken.Load() && !v.Unscored {
			return consumer.Verdict{}, errRuntime
		}
		return v, err
	})
	records := texts("scored", "longer, but in a language that the model does not read", "during the outage")
	r.produce(records[:2]...)
	r.awaitCommitted()

	broken.Store(true)
	r.produce(records[2])
	w.awaitLog("attempts=8")
	broken.Store(false)
	r.awaitCommitted()
	assert.Zero(t, r.audit(records))
}

func TestFatalErrorEndsTheWorkerWithoutALetter(t *testing.T) {
	t.Parallel()
	r := anyBroker(t)
	denied := errors.New("denied; renew the token")
	r.produce(texts("passes", "needs the token")...)
	err := r.start(func(ctx context.Context, record consumer.Record) (consumer.Verdict, error) {
		if record.Offset == 1 {
			return consumer.Verdict{}, &consumer.Fatal{Err: denied}
		}
		return echo(ctx, record)
	}).wait()
	require.ErrorIs(t, err, denied)
	assert.EqualValues(t, 1, r.committed(r.input, 0))
	assert.Empty(t, r.read(r.cfg.DeadLetterTopic))
}

func TestStallEndsTheWorker(t *testing.T) {
	t.Parallel()
	for why, model := range map[string]func(*rig) processor{
		"no attempt has returned": func(r *rig) processor { return r.newGate().holding("") },
		errRuntime.Error(): func(*rig) processor {
			return func(context.Context, consumer.Record) (consumer.Verdict, error) {
				return consumer.Verdict{}, errRuntime
			}
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			r := anyBroker(t)
			r.cfg.StallTimeout, r.cfg.DrainTimeout = 2*time.Second, time.Second
			r.produce(texts("article")...)
			err := r.start(model(r)).wait()
			require.ErrorContains(t, err, "stalled: "+r.input+"/0@0")
			require.ErrorContains(t, err, why)
			assert.LessOrEqual(t, r.committed(r.input, 0), int64(0))
			assert.Empty(t, r.read(r.cfg.DeadLetterTopic))
		})
	}
}
