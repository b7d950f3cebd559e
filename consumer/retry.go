package consumer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"net"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/segmentio/kafka-go"
)

// remedies lists the faults that retrying cannot heal.
var remedies = []struct {
	fault  error
	remedy string
}{
	{kafka.TopicAuthorizationFailed, "grant this worker's principal Read on the input topics and Write on the output topics"},
	{kafka.GroupAuthorizationFailed, "grant this worker's principal Read on the consumer group"},
	{kafka.SASLAuthenticationFailed, "check sasl-username, the password and sasl-mechanism"},
	{kafka.UnsupportedSASLMechanism, "set sasl-mechanism to one that the brokers enable"},
	{kafka.IllegalSASLState, "this listener takes no SASL; set sasl-mechanism to none, or use another port"},
	{kafka.InvalidSessionTimeout, "set session-timeout between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms"},
	{kafka.InconsistentGroupProtocol, "another application uses this consumer group; set group to a name of Byline's own"},
	{kafka.InvalidTopic, "correct the topic's name"},
	{kafka.InvalidTimestamp, "correct this machine's clock"},
	{kafka.UnsupportedCompressionType, "choose another compression"},
	{errUnreadable, "repair the partition, or move the group's offset past the batch with kafka-consumer-groups --reset-offsets"},
	{errUndeliverable, "raise the dead-letter topic's max.message.bytes, and set its cleanup.policy to delete"},
}

// remedyFor returns "" for an error that may pass.
func remedyFor(err error) string {
	for _, r := range remedies {
		if errors.Is(err, r.fault) {
			return r.remedy
		}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "set tls-ca-file to the authority that signed the brokers' certificates, and tls-server-name to the name in them"
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return "the broker refused the TLS handshake; check tls-cert-file and tls-key-file"
	}
	return ""
}

// confirmations is how often in a row a fault with a remedy must be seen. Once
// proves little: a broker that stops in mid-handshake looks like a bad password.
const confirmations = 3

// retrier paces the attempts at one operation, and tells when to give up.
type retrier struct {
	operation string
	log       *slog.Logger
	delays    *backoff.ExponentialBackOff
	failures  uint
	incurable int
	last      error
}

func (w *worker) retrier(operation string) *retrier {
	return &retrier{operation: operation, log: w.log, delays: newDelays()}
}

func newDelays() *backoff.ExponentialBackOff {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.Multiplier, b.MaxInterval = 25*time.Millisecond, 2, 2*time.Second
	b.Reset()
	return b
}

// failed notes a failure. It returns the time to wait before the next attempt,
// or an error that names the remedy if there is no use in one.
func (r *retrier) failed(err error) (time.Duration, error) {
	r.failures++
	r.last = err
	if remedy := remedyFor(err); remedy == "" {
		r.incurable = 0
	} else if r.incurable++; r.incurable >= confirmations {
		return 0, fmt.Errorf("cannot %s: %w; %s", r.operation, err, remedy)
	}
	// A single failure is routine, such as a leader moving.
	if r.failures > 1 && worthLogging(r.failures) {
		r.log.Warn("cannot "+r.operation+"; retrying", "error", err, "attempts", r.failures)
	}
	return r.delays.NextBackOff(), nil
}

// worthLogging thins out the log lines of a long outage.
func worthLogging(failures uint) bool { return bits.OnesCount(failures) == 1 || failures%16 == 0 }

func (r *retrier) succeeded() {
	r.failures, r.incurable = 0, 0
	r.delays.Reset()
}

// do calls attempt until it succeeds, cannot succeed, or ctx ends.
func (r *retrier) do(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if err == nil {
			r.succeeded()
			return nil
		}
		if ctx.Err() != nil {
			if r.last == nil {
				r.last = err
			}
			return ctx.Err()
		}
		delay, err := r.failed(err)
		if err != nil {
			return err
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}
