package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"byline/internal/kafkatest"
)

const brokers = 3

// lab is the cluster that the scenarios share.
type lab struct {
	options
	scale
	dir     string
	report  io.Writer
	cluster *kafkatest.Cluster
	client  *kgo.Client
	admin   *kadm.Client
}

func openLab(ctx context.Context, opts options, size scale, dir string, report io.Writer) (*lab, error) {
	cluster, err := kafkatest.Start(ctx, dir, brokers)
	if err != nil {
		return nil, err
	}
	// The client is idempotent and retries without end, so each record lands once.
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Direct()...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1), kgo.ProducerLinger(50*time.Millisecond),
		kgo.MetadataMinAge(100*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }))
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return &lab{opts, size, dir, report, cluster, client, kadm.NewClient(client)}, nil
}

func (l *lab) close() {
	l.cluster.Close()
	l.client.Close()
}

// awaitPartitions repeats a request until the topic has that many partitions. Its
// error alone says little: an attempt that timed out may yet have worked.
func (l *lab) awaitPartitions(ctx context.Context, topic string, partitions int32, request func(context.Context) error) error {
	return kafkatest.Await(ctx, fmt.Sprintf("%s has %d partitions", topic, partitions), func(ctx context.Context) error {
		requestErr := request(ctx)
		ends, err := l.ends(ctx, topic)
		if err == nil && len(ends) == int(partitions) {
			return nil
		}
		return errors.Join(fmt.Errorf("it has %d", len(ends)), requestErr, err)
	})
}

func (l *lab) ends(ctx context.Context, topic string) (map[int32]int64, error) {
	listed, err := l.admin.ListEndOffsets(ctx, topic)
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	return ends, cmp.Or(err, listed.Error())
}

// awaitHealth waits until every broker knows that all replicas are in sync.
// Another fault before then could take a partition's last good copy.
func (l *lab) awaitHealth(ctx context.Context) error {
	return kafkatest.Await(ctx, "all replicas are in sync", func(ctx context.Context) error {
		for _, broker := range l.client.SeedBrokers() {
			res, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, broker)
			if err != nil {
				return err
			}
			for _, t := range res.Topics {
				if slices.ContainsFunc(t.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) < brokers }) {
					return errors.New(*t.Topic + " is short of replicas")
				}
			}
		}
		return nil
	})
}

// lead makes the broker that choose names the leader of each partition.
func (l *lab) lead(ctx context.Context, topics []string, choose func() int32) error {
	var (
		order kadm.AlterPartitionAssignmentsReq
		set   kadm.TopicsSet
	)
	for _, topic := range topics {
		var details kadm.TopicDetails
		err := kafkatest.Await(ctx, topic+" is described", func(ctx context.Context) (err error) {
			details, err = l.admin.ListTopicsWithInternal(ctx, topic)
			return cmp.Or(err, details.Error())
		})
		if err != nil {
			return err
		}
		for p := range int32(len(details[topic].Partitions)) {
			first := choose()
			order.Assign(topic, p, []int32{first, (first + 1) % brokers, (first + 2) % brokers})
			set.Add(topic, p)
		}
	}
	return kafkatest.Await(ctx, "the leaders have moved", func(ctx context.Context) error {
		if _, err := l.admin.AlterPartitionAssignments(ctx, order); err != nil {
			return err
		}
		if _, err := l.admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, set); err != nil {
			return err
		}
		details, err := l.admin.ListTopicsWithInternal(ctx, topics...)
		details.EachPartition(func(p kadm.PartitionDetail) {
			if want, ok := order[p.Topic][p.Partition]; ok && p.Leader != want[0] {
				err = fmt.Errorf("broker %d still leads %s/%d", p.Leader, p.Topic, p.Partition)
			}
		})
		return cmp.Or(err, details.Error())
	})
}
