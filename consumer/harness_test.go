package consumer_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/config"
)

// sharedBrokers is Apache Kafka, if there is one, for the tests that inject no faults.
var sharedBrokers []string

// patience bounds every wait. It is reached only by a test that fails.
const patience = 90 * time.Second

// partitions is the size of each topic, unless a test says otherwise.
const partitions = 3

// rig is a cluster, a set of topics, and an independent client to check with.
type rig struct {
	t      *testing.T
	cfg    config.Kafka
	input  string
	opts   []kgo.Opt
	client *kgo.Client
	admin  *kadm.Client

	// Only on the embedded broker.
	fake    *kfake.Cluster
	network *network
}

// anyBroker returns a rig with all topics, on Apache Kafka if there is one.
func anyBroker(t *testing.T) *rig {
	t.Helper()
	return bareBroker(t).withTopics()
}

func bareBroker(t *testing.T) *rig {
	t.Helper()
	if sharedBrokers != nil {
		return newRig(t, sharedBrokers)
	}
	return embedded(t, nil)
}

// embedded returns a rig without topics, on three brokers that can be made to fail.
func embedded(t *testing.T, client []kgo.Opt, broker ...kfake.Opt) *rig {
	t.Helper()
	n := newNetwork()
	fake, err := kfake.NewCluster(append(broker, kfake.ListenFn(n.listen), kfake.GroupMinSessionTimeout(time.Second))...)
	require.NoError(t, err)
	t.Cleanup(func() {
		n.set(up)
		fake.Close()
	})
	r := newRig(t, fake.ListenAddrs(), client...)
	r.fake, r.network = fake, n
	return r
}

func newRig(t *testing.T, brokers []string, opts ...kgo.Opt) *rig {
	t.Helper()
	r := &rig{t: t, opts: append(opts, kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(50*time.Millisecond))}
	require.NoError(t, kong.ApplyDefaults(&r.cfg))
	id := rand.Text()[:8]
	r.input = id + ".articles"
	r.cfg.Brokers, r.cfg.Group, r.cfg.InputTopics = brokers, id, []string{r.input}
	r.cfg.OutputTopic, r.cfg.FlaggedTopic, r.cfg.DeadLetterTopic = id+".verdicts", id+".flagged", id+".dead"
	r.cfg.CommitInterval, r.cfg.MetadataInterval = 20*time.Millisecond, 200*time.Millisecond
	r.cfg.DrainTimeout, r.cfg.ConnectTimeout = patience/2, patience
	r.client = r.newClient()
	r.admin = kadm.NewClient(r.client)
	return r
}

func (r *rig) newClient(opts ...kgo.Opt) *kgo.Client {
	r.t.Helper()
	client, err := kgo.NewClient(slices.Concat(r.opts, []kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.UnknownTopicRetries(-1),
	}, opts)...)
	require.NoError(r.t, err)
	r.t.Cleanup(client.Close)
	return client
}

func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	return ctx
}

// withTopics creates those of the rig's topics that the test has not.
func (r *rig) withTopics(created ...string) *rig {
	r.t.Helper()
	for _, topic := range r.cfg.Topics() {
		if !slices.Contains(created, topic) {
			r.createTopic(topic, partitions)
		}
	}
	return r
}

// createTopic takes settings as name, value, name, value.
func (r *rig) createTopic(topic string, partitions int32, settings ...string) {
	r.t.Helper()
	configs := map[string]*string{}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = &pair[1]
	}
	_, err := r.admin.CreateTopic(r.ctx(), partitions, -1, configs, topic)
	require.NoError(r.t, err)
	// The controller answers before the broker knows the topic.
	r.eventually(topic+" is served", func() bool { r.client.ForceMetadataRefresh(); return len(r.ends(topic)) == int(partitions) })
}

func (r *rig) eventually(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		require.False(r.t, time.Now().After(deadline), "timed out waiting until %s", what)
	}
}

func (r *rig) produce(records ...*kgo.Record) {
	r.t.Helper()
	r.produceWith(r.client, records...)
}

func (r *rig) produceWith(client *kgo.Client, records ...*kgo.Record) {
	r.t.Helper()
	for _, record := range records {
		if record.Topic == "" {
			record.Topic = r.input
		}
	}
	require.NoError(r.t, client.ProduceSync(r.ctx(), records...).FirstErr())
}

// texts returns keyless records for partition 0.
func texts(values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, v := range values {
		records[i] = kgo.StringRecord(v)
	}
	return records
}

// articles returns records over all partitions, every other one with a key.
func articles(n int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Partition: int32(i % partitions), Value: fmt.Appendf(nil, "article %d", i)}
		if i%2 == 0 {
			records[i].Key = fmt.Appendf(nil, "key-%d", i)
		}
	}
	return records
}

// ends returns the end offset of each partition of a topic, or nil on an error.
func (r *rig) ends(topic string) map[int32]int64 {
	listed, err := r.admin.ListEndOffsets(r.ctx(), topic)
	if err != nil || listed.Error() != nil {
		return nil
	}
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	return ends
}

// committed returns -1 if the group has no offset.
func (r *rig) committed(topic string, partition int32) int64 {
	offsets, err := r.admin.FetchOffsets(r.ctx(), r.cfg.Group)
	if o, ok := offsets.Lookup(topic, partition); err == nil && ok && o.Err == nil {
		return o.At
	}
	return -1
}

// awaitCommitted waits until the group has committed all of the topics, by
// default the first input.
func (r *rig) awaitCommitted(topics ...string) {
	r.t.Helper()
	if len(topics) == 0 {
		topics = []string{r.input}
	}
	for _, topic := range topics {
		r.eventually(topic+" is committed to its end", func() bool {
			ends := r.ends(topic)
			for p, end := range ends {
				if r.committed(topic, p) != end {
					return false
				}
			}
			return len(ends) > 0
		})
	}
}

// read returns all that a topic holds, each partition in order.
func (r *rig) read(topic string) []*kgo.Record {
	r.t.Helper()
	var ends map[int32]int64
	r.eventually("the end of "+topic+" is known", func() bool { ends = r.ends(topic); return len(ends) > 0 })
	total := 0
	for _, end := range ends {
		total += int(end)
	}
	client := r.newClient(kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	var records []*kgo.Record
	for ctx := r.ctx(); len(records) < total; {
		records = append(records, client.PollFetches(ctx).Records()...)
		require.NoError(r.t, ctx.Err())
	}
	return records
}

// answer is the value of a verdict in these tests.
type answer struct {
	topic     string
	partition int32
	offset    int64
	text      string
}

func (r *rig) answers(topic string) []answer {
	r.t.Helper()
	var answers []answer
	for _, record := range r.read(topic) {
		answers = append(answers, parse(r.t, record))
	}
	return answers
}

func parse(t *testing.T, record *kgo.Record) (a answer) {
	t.Helper()
	_, err := fmt.Sscanf(string(record.Value), "%s %d %d %q", &a.topic, &a.partition, &a.offset, &a.text)
	require.NoError(t, err)
	return a
}

// answered returns the texts that have a verdict.
func (r *rig) answered() []string {
	r.t.Helper()
	var texts []string
	for _, a := range r.answers(r.cfg.OutputTopic) {
		texts = append(texts, a.text)
	}
	return texts
}

// audit requires a verdict for every record, first deliveries in order, and no
// dead letter. It returns the number of repeated verdicts.
func (r *rig) audit(produced []*kgo.Record) (repeats int) {
	r.t.Helper()
	seen, last := map[answer]bool{}, map[string]int64{}
	for _, record := range r.read(r.cfg.OutputTopic) {
		a := parse(r.t, record)
		if seen[a] {
			repeats++
			continue
		}
		seen[a] = true
		path := fmt.Sprint(a.topic, "/", a.partition, " to ", record.Partition)
		require.GreaterOrEqual(r.t, a.offset, last[path], "order from %s", path)
		last[path] = a.offset
	}
	for _, p := range produced {
		require.True(r.t, seen[answer{p.Topic, p.Partition, p.Offset, brief(p.Value)}], "%s/%d@%d has no verdict", p.Topic, p.Partition, p.Offset)
	}
	require.Len(r.t, seen, len(produced))
	require.Empty(r.t, r.read(r.cfg.DeadLetterTopic))
	return repeats
}

func brief(value []byte) string { return string(value[:min(len(value), 40)]) }

func header(record *kgo.Record, key string) string {
	for _, h := range record.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}
