package consumer

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"

	"byline/config"
)

const (
	dialTimeout = 5 * time.Second

	noLeader int32 = -1
	noEpoch  int32 = -1
)

// partitionID names one partition of a topic.
type partitionID struct {
	topic     string
	partition int32
}

func (p partitionID) String() string { return fmt.Sprintf("%s/%d", p.topic, p.partition) }

// layout is an unchanging snapshot of the cluster and those of our topics that
// exist.
type layout struct {
	brokers []string
	topics  map[string]topicLayout
}

// topicID is zero where the broker has none, as before Kafka 2.8.
type topicID [16]byte

type topicLayout struct {
	id         topicID
	leaders    []int32 // by partition
	epochs     []int32 // of the leaders
	operations int32
}

func (l *layout) partitions(topic string) int { return len(l.topics[topic].leaders) }

func (l *layout) leader(p partitionID) int32 {
	if int(p.partition) >= l.partitions(p.topic) {
		return noLeader
	}
	return l.topics[p.topic].leaders[p.partition]
}

func (l *layout) epoch(p partitionID) *int32 {
	if int(p.partition) >= l.partitions(p.topic) {
		return nil
	}
	return &l.topics[p.topic].epochs[p.partition]
}

// keepNewer takes the leaders of an earlier answer where they are the later ones:
// a broker that was paused or cut off tells of the past.
func (t topicLayout) keepNewer(known topicLayout) {
	if t.id != known.id || t.id == (topicID{}) {
		return // a recreated topic counts its epochs afresh
	}
	for p := range min(len(t.epochs), len(known.epochs)) {
		if t.epochs[p] != noEpoch && known.epochs[p] > t.epochs[p] {
			t.leaders[p], t.epochs[p] = known.leaders[p], known.epochs[p]
		}
	}
}

func (l *layout) existing(topics []string) []string {
	return slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return l.partitions(topic) == 0 })
}

// cluster sends requests over kafka-go's pool of authenticated connections. It
// keeps its own layout, since the pool's cannot be refreshed on demand and so
// names a stale leader for seconds.
type cluster struct {
	seeds     []string
	seed      atomic.Uint32 // the one that anyBroker tries first
	addr      net.Addr
	transport *kafka.Transport
	layout    atomic.Pointer[layout]
	updating  sync.Mutex
}

func newCluster(cfg config.Kafka) (*cluster, error) {
	tls, err := tlsConfig(cfg)
	if err != nil {
		return nil, err
	}
	sasl, err := saslMechanism(cfg)
	if err != nil {
		return nil, err
	}
	return &cluster{
		seeds: cfg.Brokers,
		addr:  kafka.TCP(cfg.Brokers...),
		transport: &kafka.Transport{
			ClientID:       cfg.ClientID,
			DialTimeout:    dialTimeout,
			MetadataTopics: cfg.Topics(),
			MetadataTTL:    3 * time.Second, // how soon the pool learns of a new broker
			TLS:            tls,
			SASL:           sasl,
		},
	}, nil
}

func (c *cluster) close() { c.transport.CloseIdleConnections() }

// describe reads the layout from a broker and makes it the current one. It
// never has a topic created.
func (c *cluster) describe(ctx context.Context, withOperations bool) (*layout, error) {
	res, err := call[*metadataResponse](ctx, c, metadataRequest{c.transport.ClientID, c.transport.MetadataTopics, withOperations})
	if err != nil {
		return nil, err
	}
	l := &layout{topics: map[string]topicLayout{}}
	for _, b := range res.Brokers {
		l.brokers = append(l.brokers, net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port))))
	}
	for _, t := range res.Topics {
		if t.Topic == nil || kafka.Error(t.ErrorCode) == kafka.UnknownTopicOrPartition {
			continue
		}
		if err := errorOf(t.ErrorCode); err != nil {
			return nil, fmt.Errorf("topic %q: %w", *t.Topic, err)
		}
		n := len(t.Partitions)
		topic := topicLayout{t.TopicID, slices.Repeat([]int32{noLeader}, n), slices.Repeat([]int32{noEpoch}, n), t.AuthorizedOperations}
		for _, p := range t.Partitions {
			if int(p.Partition) < n {
				topic.leaders[p.Partition], topic.epochs[p.Partition] = p.Leader, p.LeaderEpoch
			}
		}
		l.topics[*t.Topic] = topic
	}
	c.updating.Lock()
	defer c.updating.Unlock()
	if known := c.layout.Load(); known != nil {
		for name, t := range l.topics {
			t.keepNewer(known.topics[name])
		}
	}
	c.layout.Store(l)
	return l, nil
}

// relocate refreshes the layout after a failed request, whose leader may have
// moved. If that fails too, the retry finds out.
func (c *cluster) relocate(ctx context.Context) { _, _ = c.describe(ctx, false) }
