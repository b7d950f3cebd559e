package broker

import (
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// advertiseOldProduce lists Produce from version 0, as Apache Kafka 4 does though
// it serves from 3. Without that, librdkafka, and so kcat, quietly stops using
// gzip, snappy and lz4.
func advertiseOldProduce(cluster *kfake.Cluster, addr string) error {
	// kfake lets an answer be replaced but not amended, so ask it for its own.
	conn, err := kafka.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	served, err := conn.ApiVersions()
	if err != nil {
		return err
	}
	var keys []kmsg.ApiVersionsResponseApiKey
	for _, v := range served {
		if kmsg.Key(v.ApiKey) == kmsg.Produce {
			v.MinVersion = 0
		}
		keys = append(keys, kmsg.ApiVersionsResponseApiKey{ApiKey: v.ApiKey, MinVersion: v.MinVersion, MaxVersion: v.MaxVersion})
	}

	const librdkafkaAsks = 3 // newer clients get kfake's fuller answer
	cluster.ControlKey(kmsg.ApiVersions.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		res := req.ResponseKind().(*kmsg.ApiVersionsResponse)
		res.ApiKeys = keys
		return res, nil, req.GetVersion() == librdkafkaAsks
	})
	return nil
}
