package consumer_test

import (
	"net"
	"sync"
)

type linkState int

const (
	up     linkState = iota
	down             // connections are cut, as when a broker stops
	silent           // connections stay open, and nothing is answered
)

// network stands between the embedded brokers and their clients.
type network struct {
	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	conns   []net.Conn
}

func newNetwork() *network {
	n := new(network)
	n.changed = sync.NewCond(&n.mu)
	return n
}

func (n *network) set(state linkState) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state = state
	n.changed.Broadcast()
	if state == down {
		for _, c := range n.conns {
			c.Close()
		}
		n.conns = nil
	}
}

func (n *network) listen(network, address string) (net.Listener, error) {
	ln, err := net.Listen(network, address)
	return listener{ln, n}, err
}

type listener struct {
	net.Listener
	network *network
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	n := l.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state == down {
		c.Close()
	}
	n.conns = append(n.conns, c)
	return conn{c, n}, nil
}

type conn struct {
	net.Conn
	network *network
}

func (c conn) Read(p []byte) (int, error) {
	read, err := c.Conn.Read(p)
	n := c.network
	n.mu.Lock()
	defer n.mu.Unlock()
	for n.state == silent {
		n.changed.Wait()
	}
	return read, err
}
