// Package broker runs an in-memory Kafka broker inside the process, for demos
// and tests. It keeps nothing once closed, and has no authentication.
package broker

import (
	"fmt"
	"net"
	"os"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Partitions is how many partitions each topic starts with.
const Partitions = 4

// Broker is a running embedded broker.
type Broker struct {
	cluster *kfake.Cluster
}

// Start listens on a host:port, where port 0 picks a free one, and creates the
// topics. Clients may create more through the admin API.
func Start(listen string, topics ...string) (*Broker, error) {
	ln, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("embedded broker: %w; choose another host:port to listen on", err)
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return advertise(ln), nil }),
		kfake.DefaultNumPartitions(Partitions),
		kfake.SeedTopics(Partitions, topics...),
	)
	if err != nil {
		ln.Close()
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	if err := advertiseOldProduce(cluster, ln.Addr().String()); err != nil {
		cluster.Close()
		return nil, fmt.Errorf("embedded broker: %w", err)
	}
	return &Broker{cluster}, nil
}

// Addr returns the host:port that clients connect to.
func (b *Broker) Addr() string { return b.cluster.ListenAddrs()[0] }

// Close stops the broker and discards its records.
func (b *Broker) Close() { b.cluster.Close() }

// advertise names a wildcard listener after the host, as Kafka does: the broker
// tells clients to connect to its listener's address.
func advertise(ln net.Listener) net.Listener {
	addr, ok := ln.Addr().(*net.TCPAddr)
	host, err := os.Hostname()
	if !ok || !addr.IP.IsUnspecified() || err != nil {
		return ln
	}
	return namedListener{ln, hostPort(net.JoinHostPort(host, fmt.Sprint(addr.Port)))}
}

type namedListener struct {
	net.Listener
	addr hostPort
}

func (l namedListener) Addr() net.Addr { return l.addr }

type hostPort string

func (hostPort) Network() string  { return "tcp" }
func (a hostPort) String() string { return string(a) }
