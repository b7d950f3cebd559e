package kafkatest

import (
	"context"
	"io"
	"net"
	"sync"
)

// Proxy forwards connections to one address, and can cut them.
type Proxy struct {
	listener net.Listener

	mu   sync.Mutex
	link context.Context // connections last as long as this
	cut  context.CancelFunc
}

func newProxy(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener}
	p.Mend()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client, target)
		}
	}()
	return p, nil
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	p.mu.Lock()
	ctx, hangUp := context.WithCancel(p.link)
	p.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // either way, the connection is over
		hangUp()
	}
	go pipe(client, server)
	go pipe(server, client)
	<-ctx.Done()
}

// Cut closes every connection, in mid-request if need be, and every new one until Mend.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
}

// Mend lets new connections through again.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link == nil || p.link.Err() != nil {
		p.link, p.cut = context.WithCancel(context.Background())
	}
}

func (p *Proxy) close() {
	p.listener.Close()
	p.Cut()
}
