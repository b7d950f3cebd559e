package consumer

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/segmentio/kafka-go"
)

// anyBroker stands for the bootstrap brokers, and is never looked up. Given their
// list, kafka-go's group asks only the first that accepts a connection, for ever;
// and so does a frozen broker, or a proxy in front of a dead one.
const anyBroker = "bootstrap.invalid:9092"

// nextSeed makes anyBroker prefer another broker.
func (c *cluster) nextSeed() { c.seed.Add(1) }

// dialer is for the parts of kafka-go that open their own connections. Their
// requests take no context, so the connections are closed when connected ends.
func (c *cluster) dialer(connected context.Context) *kafka.Dialer {
	return &kafka.Dialer{
		ClientID:      c.transport.ClientID,
		Timeout:       dialTimeout,
		SASLMechanism: c.transport.SASL,
		DialFunc: func(ctx context.Context, _, address string) (net.Conn, error) {
			if err := connected.Err(); err != nil {
				return nil, err
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(connected, cancel)()
			conn, err := c.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			return &watchedConn{conn, context.AfterFunc(connected, func() { conn.Close() })}, nil
		},
	}
}

// dial does TLS itself, since only it knows whose certificate anyBroker will show.
func (c *cluster) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	dial := new(net.Dialer).DialContext
	if c.transport.TLS != nil {
		dial = (&tls.Dialer{Config: c.transport.TLS}).DialContext
	}
	if address != anyBroker {
		return dial(ctx, "tcp", address)
	}
	first := int(c.seed.Load())
	for i := range c.seeds {
		if conn, err = dial(ctx, "tcp", c.seeds[(first+i)%len(c.seeds)]); err == nil {
			break
		}
	}
	return conn, err
}

type watchedConn struct {
	net.Conn
	unwatch func() bool
}

func (c *watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}
