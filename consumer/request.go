package consumer

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

const requestTimeout = 15 * time.Second

// call makes one request and returns its response.
func call[Response any](ctx context.Context, c *cluster, req protocol.Message) (Response, error) {
	// Without a deadline, a silent broker would hold the connection for ever.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	res, err := c.transport.RoundTrip(ctx, c.addr, req)
	if err != nil {
		var none Response
		return none, err
	}
	return res.(Response), nil
}

func errorOf(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

// exchange carries a request over one of the pool's connections, past the pool's
// own routing.
type exchange struct {
	protocol.Message
	clientID string
	version  int16
}

func (e *exchange) Prepare(version int16) { e.version = version }

func (e *exchange) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange has the connection to itself, so any correlation id serves.
func (e *exchange) RawExchange(rw io.ReadWriter) (protocol.Message, error) {
	return protocol.RoundTrip(rw, e.version, 0, e.clientID, e.Message)
}

// readResponse returns the bytes of a response that follow its correlation id.
func readResponse(r io.Reader) ([]byte, error) {
	var head struct{ Size, CorrelationID uint32 }
	if err := binary.Read(r, binary.BigEndian, &head); err != nil {
		return nil, err
	}
	return readBytes(r, nil, max(0, int64(head.Size)-4))
}

// readBytes appends size bytes to buf. The size is the broker's word, so a large
// buffer grows only as the bytes arrive.
func readBytes(r io.Reader, buf []byte, size int64) ([]byte, error) {
	for size > 0 {
		have := len(buf)
		step := int(min(size, int64(max(have, 2*fetchBytes))))
		buf = slices.Grow(buf, step)[:have+step]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			return nil, err
		}
		size -= int64(step)
	}
	return buf, nil
}

// addressed is a request for a broker of our choosing.
type addressed struct {
	exchange
	broker int32
}

func (c *cluster) to(broker int32, req protocol.Message) *addressed {
	return &addressed{exchange{Message: req, clientID: c.transport.ClientID}, broker}
}

func (a *addressed) Broker(protocol.Cluster) (protocol.Broker, error) {
	return protocol.Broker{ID: a.broker}, nil
}

// coordinated is a request for a group's coordinator. The pool finds that by
// itself for commits, but sends a heartbeat to any broker.
type coordinated struct {
	exchange
	group string
}

func (c *cluster) toCoordinator(group string, req protocol.Message) *coordinated {
	return &coordinated{exchange{Message: req, clientID: c.transport.ClientID}, group}
}

func (c *coordinated) Group() string { return c.group }
