// Package kafkatest runs Apache Kafka on loopback, for tests.
//
// Each node is a broker and a KRaft controller with two listeners for clients:
// DIRECT for the test itself, and PROXIED, behind a Proxy, for what it tests.
package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// JarsVariable names the folder that holds Kafka's jars. The make targets set it.
const JarsVariable = "KAFKA_TEST_JARS"

const loopback = "127.0.0.1"

// jvm favours a quick start and a small heap over peak speed.
var jvm = []string{
	"-Xms128m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
	"-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
}

// Available reports whether there is a Kafka to start.
func Available() bool { return os.Getenv(JarsVariable) != "" }

// Cluster is a set of running nodes.
type Cluster struct {
	Nodes []*Node // by id
}

// Node is one broker. Its Process is the latest that was started.
type Node struct {
	*Process
	Proxy *Proxy

	id                          int
	dir                         string
	direct, proxied, controller string
}

// Start returns once all nodes serve. They keep their data and logs under dir.
// Settings are lines of server.properties, and override the defaults.
func Start(ctx context.Context, dir string, nodes int, settings ...string) (_ *Cluster, err error) {
	if !Available() {
		return nil, fmt.Errorf("%s is not set; use make test-kafka or make chaos", JarsVariable)
	}
	c := new(Cluster)
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	addrs, err := freeAddrs(3 * nodes)
	if err != nil {
		return nil, err
	}
	for id := range nodes {
		n := &Node{id: id, dir: filepath.Join(dir, fmt.Sprint("broker-", id)), direct: addrs[3*id], proxied: addrs[3*id+1], controller: addrs[3*id+2]}
		if n.Proxy, err = newProxy(n.proxied); err != nil {
			return nil, err
		}
		c.Nodes = append(c.Nodes, n)
	}
	starts, ctx := errgroup.WithContext(ctx)
	for _, n := range c.Nodes {
		starts.Go(func() error {
			if err := n.format(ctx, slices.Concat(c.properties(n), settings)); err != nil {
				return err
			}
			return n.Start(ctx)
		})
	}
	return c, starts.Wait()
}

// freeAddrs picks ports below the ephemeral range, where no outgoing connection
// can take one while its broker is down.
func freeAddrs(n int) ([]string, error) {
	var addrs []string
	for range 1000 {
		if ln, err := net.Listen("tcp", fmt.Sprint(loopback, ":", 20000+rand.IntN(12000))); err == nil {
			defer ln.Close()
			if addrs = append(addrs, ln.Addr().String()); len(addrs) == n {
				return addrs, nil
			}
		}
	}
	return nil, errors.New("no free port on loopback")
}

func (c *Cluster) properties(n *Node) []string {
	replicas := min(len(c.Nodes), 3)
	inSync := replicas/2 + 1
	return []string{
		"process.roles=broker,controller",
		fmt.Sprint("node.id=", n.id),
		"log.dirs=" + filepath.Join(n.dir, "data"),
		"controller.quorum.voters=" + strings.Join(c.each(func(n *Node) string { return fmt.Sprint(n.id, "@", n.controller) }), ","),
		fmt.Sprintf("listeners=DIRECT://%s,PROXIED://%s,CONTROLLER://%s", n.direct, n.proxied, n.controller),
		fmt.Sprintf("advertised.listeners=DIRECT://%s,PROXIED://%s", n.direct, n.Proxy.listener.Addr()),
		"listener.security.protocol.map=DIRECT:PLAINTEXT,PROXIED:PLAINTEXT,CONTROLLER:PLAINTEXT",
		"inter.broker.listener.name=DIRECT",
		"controller.listener.names=CONTROLLER",

		fmt.Sprint("default.replication.factor=", replicas),
		fmt.Sprint("offsets.topic.replication.factor=", replicas),
		fmt.Sprint("transaction.state.log.replication.factor=", replicas),
		fmt.Sprint("min.insync.replicas=", inSync),
		fmt.Sprint("transaction.state.log.min.isr=", inSync),

		// Small, for a machine with two cores.
		"offsets.topic.num.partitions=3",
		"transaction.state.log.num.partitions=1",
		"num.network.threads=1",
		"num.io.threads=2",
		"log.cleaner.dedupe.buffer.size=2097152",
		"log.index.size.max.bytes=1048576",

		// Quick to notice a failure, so that a run has time for many.
		"broker.heartbeat.interval.ms=500",
		"broker.session.timeout.ms=3000",
		"replica.fetch.backoff.ms=100",
		"group.min.session.timeout.ms=1000",
		"group.initial.rebalance.delay.ms=0",
		"log.initial.task.delay.ms=0",
		"log.cleaner.backoff.ms=200",
	}
}

func (c *Cluster) each(f func(*Node) string) []string {
	values := make([]string, len(c.Nodes))
	for i, n := range c.Nodes {
		values[i] = f(n)
	}
	return values
}

// Direct returns the brokers' own addresses.
func (c *Cluster) Direct() []string { return c.each(func(n *Node) string { return n.direct }) }

// Proxied returns the addresses by which a client stays behind the proxies.
func (c *Cluster) Proxied() []string {
	return c.each(func(n *Node) string { return n.Proxy.listener.Addr().String() })
}

// Close kills the nodes, and leaves their files.
func (c *Cluster) Close() {
	for _, n := range c.Nodes {
		n.Proxy.close()
		if n.Process != nil {
			n.Kill()
		}
	}
}

func (n *Node) config() string { return filepath.Join(n.dir, "server.properties") }

func (n *Node) java(args ...string) (*Process, error) {
	classPath := []string{"-cp", filepath.Join(os.Getenv(JarsVariable), "*")}
	return Spawn(n.dir+".log", "java", slices.Concat(jvm, classPath, args)...)
}

func (n *Node) format(ctx context.Context, properties []string) error {
	if err := os.MkdirAll(n.dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(n.config(), []byte(strings.Join(properties, "\n")), 0o600); err != nil {
		return err
	}
	tool, err := n.java("kafka.tools.StorageTool", "format", "--cluster-id", "BylineTestClusterAAAAA", "--config", n.config())
	if err != nil {
		return err
	}
	defer tool.Kill()
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return tool.Wait(ctx)
}

// Start starts a node that is not running, and returns once it serves.
func (n *Node) Start(ctx context.Context) error {
	p, err := n.java("kafka.Kafka", n.config())
	if err != nil {
		return err
	}
	n.Process = p
	ctx, died := context.WithCancelCause(ctx)
	defer died(nil)
	return Await(ctx, fmt.Sprint("broker ", n.id, " serves"), func(ctx context.Context) error {
		if err := p.Alive(); err != nil {
			died(err)
		}
		client, err := kgo.NewClient(kgo.SeedBrokers(n.direct), kgo.RequestRetries(0))
		if err != nil {
			return err
		}
		defer client.Close()
		m, err := kadm.NewClient(client).BrokerMetadata(ctx)
		if err == nil && !slices.Contains(m.Brokers.NodeIDs(), int32(n.id)) {
			return errors.New("it is fenced")
		}
		return err
	})
}

// Restart has the node shut down in good order, and starts it again.
func (n *Node) Restart(ctx context.Context) error {
	stopping, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	// The JVM's status after SIGTERM is never 0.
	if err := n.Terminate(stopping); stopping.Err() != nil {
		return err
	}
	return n.Start(ctx)
}
