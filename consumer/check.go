package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// Bits of the operations that metadata says a topic allows.
const (
	mayRead  = 1 << 3
	mayWrite = 1 << 4
)

// check reports on the brokers and topics before any work is taken.
func (w *worker) check(ctx context.Context) error {
	connecting, cancel := context.WithTimeout(ctx, w.cfg.ConnectTimeout)
	defer cancel()
	retry := w.retrier("connect")
	err := retry.do(connecting, func() (err error) {
		w.atStart, err = w.cluster.describe(connecting, true)
		return w.explain(connecting, err)
	})
	if err != nil && ctx.Err() == nil && connecting.Err() != nil {
		return fmt.Errorf("no broker at %s answered within connect-timeout (%s): %w; check brokers, and whether they expect tls or other sasl- settings",
			strings.Join(w.cfg.Brokers, ", "), w.cfg.ConnectTimeout, retry.last)
	}
	if err != nil {
		return err
	}

	w.log.Info("connected to Kafka", "brokers", w.atStart.brokers,
		"tls", w.cfg.UsesTLS(), "sasl", w.cfg.SASLMechanism)
	for _, name := range w.cfg.Topics() {
		t, ok := w.atStart.topics[name]
		if !ok {
			continue
		}
		right, bit := "Write", int32(mayWrite)
		if slices.Contains(w.cfg.InputTopics, name) {
			right, bit = "Read", mayRead
		}
		// Brokers that do not report operations leave zero or a negative number.
		if t.operations > 0 && t.operations&bit == 0 {
			return fmt.Errorf("topic %q is denied; grant this worker's principal %s on it", name, right)
		}
		w.log.Info("found topic", "topic", name, "use", strings.ToLower(right), "partitions", len(t.leaders))
	}
	return nil
}

// explain looks behind a dropped connection. Some brokers answer a bad password
// by hanging up, and only kafka-go's Dialer tells at which step they did.
func (w *worker) explain(ctx context.Context, err error) error {
	if w.cluster.transport.SASL == nil || !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	conn, dialErr := w.cluster.dialer(ctx).DialContext(ctx, "tcp", w.cfg.Brokers[0])
	if dialErr == nil {
		conn.Close()
	} else if errors.Is(dialErr, kafka.SASLAuthenticationFailed) {
		return dialErr
	}
	return err
}

// awaitTopics returns the input topics that exist, once there is one and every
// output topic exists too. Joining the group with a missing topic would leave
// the others unassigned, or have the broker create it from a typo.
func (w *worker) awaitTopics(ctx context.Context) ([]string, error) {
	const reminder = 30 * time.Second
	var warned time.Time
	for {
		l, err := w.freshLayout(ctx)
		if err != nil {
			return nil, err
		}
		inputs := l.existing(w.cfg.InputTopics)
		ready := len(inputs) > 0 && slices.Equal(l.existing(w.cfg.OutputTopics()), w.cfg.OutputTopics())
		if ready || time.Since(warned) > reminder {
			warned = time.Now()
			for _, name := range w.cfg.Topics() {
				if _, ok := l.topics[name]; !ok {
					w.log.Warn("waiting for a topic that does not exist; create it, or correct its name", "topic", name)
				}
			}
		}
		if ready {
			return inputs, nil
		}
		if err := sleep(ctx, min(w.cfg.MetadataInterval, time.Second)); err != nil {
			return nil, err
		}
	}
}

// freshLayout asks the cluster for its layout until it answers.
func (w *worker) freshLayout(ctx context.Context) (l *layout, err error) {
	err = w.retrier("read metadata").do(ctx, func() (err error) {
		l, err = w.cluster.describe(ctx, false)
		return err
	})
	return l, err
}
