package consumer_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"byline/internal/kafkatest"
)

// TestMain starts the broker that most tests share, if there is a Kafka to start.
func TestMain(m *testing.M) {
	if kafkatest.Available() {
		dir, err := os.MkdirTemp("", "byline-kafka-")
		if err != nil {
			log.Fatal(err)
		}
		cluster, err := kafkatest.Start(context.Background(), dir, 1)
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir)
		defer cluster.Close()
		sharedBrokers = cluster.Direct()
	}
	m.Run()
}

func needsApache(t *testing.T) {
	t.Helper()
	if !kafkatest.Available() {
		t.Skip("needs Apache Kafka: make test-kafka")
	}
}

// ownApache returns a rig with all topics, on a broker that it may stop or secure.
func ownApache(t *testing.T, settings ...string) (*rig, *kafkatest.Node) {
	t.Helper()
	needsApache(t)
	cluster, err := kafkatest.Start(t.Context(), t.TempDir(), 1, settings...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	r := newRig(t, cluster.Direct())
	r.cfg.Brokers = cluster.Proxied()
	return r.withTopics(), cluster.Nodes[0]
}

func TestApacheCompactedLog(t *testing.T) {
	t.Parallel()
	needsApache(t)
	r := bareBroker(t)
	r.createTopic(r.input, 1, "cleanup.policy", "compact", "segment.ms", "100", "min.cleanable.dirty.ratio", "0", "delete.retention.ms", "0")
	r.withTopics(r.input)
	keyed := kgo.KeyStringRecord

	// The cleaner keeps each producer's last batch, even with no record left in it.
	r.produceWith(r.newClient(), keyed("a", "stale"), keyed("b", "kept"), keyed("c", "stale"))
	r.produceWith(r.newClient(), keyed("a", "stale"))
	aborter := r.newClient(kgo.TransactionalID(r.cfg.Group))
	require.NoError(t, aborter.BeginTransaction())
	r.produceWith(aborter, keyed("b", "aborted"))
	require.NoError(t, aborter.EndTransaction(r.ctx(), kgo.TryAbort))
	r.produce(keyed("a", "latest"), &kgo.Record{Key: []byte("c")})
	r.eventually("the log is compacted", func() bool {
		time.Sleep(150 * time.Millisecond)
		r.produce(&kgo.Record{Key: []byte("rolls the segment")})
		reader := r.newClient(kgo.ConsumeTopics(r.input))
		defer reader.Close()
		var values []string
		for ctx := r.ctx(); !slices.Contains(values, "latest") && ctx.Err() == nil; {
			reader.PollFetches(ctx).EachRecord(func(record *kgo.Record) { values = append(values, string(record.Value)) })
		}
		return !slices.Contains(values, "stale")
	})

	w := r.start(echo)
	r.awaitCommitted()
	assert.ElementsMatch(t, []string{"kept", "latest"}, r.answered())
	assert.Empty(t, r.read(r.cfg.DeadLetterTopic))
	r.eventually("the lag is 0", func() bool { return w.measured("lag") == 0 })
}

func TestApacheRestartUnderLoad(t *testing.T) {
	t.Parallel()
	r, broker := ownApache(t)
	r.cfg.SessionTimeout = 5 * time.Minute // beyond the test's patience
	records := articles(900)
	r.produce(records...)
	g := r.newGate()
	w := r.start(g.holding("article 450"))
	r.awaitGate(g, 1, 0)
	broker.Kill()
	g.open()
	w.awaitLog("cannot write to")
	require.NoError(t, broker.Start(t.Context()))
	r.awaitCommitted()
	r.audit(records)
}

func TestApacheSecurity(t *testing.T) {
	t.Parallel()
	certFile, keyFile := selfSigned(t)
	cert, err := os.ReadFile(certFile)
	require.NoError(t, err)
	key, err := os.ReadFile(keyFile)
	require.NoError(t, err)
	const login = "listener.name.proxied.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required %s;"
	r, _ := ownApache(t,
		"listener.security.protocol.map=DIRECT:PLAINTEXT,PROXIED:SASL_SSL,CONTROLLER:PLAINTEXT",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+writeFile(t, slices.Concat(key, cert)),
		"ssl.truststore.type=PEM", "ssl.truststore.location="+certFile,
		"listener.name.proxied.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		fmt.Sprintf(login, "plain", "plain.PlainLoginModule", `user_worker="hush right"`),
		fmt.Sprintf(login, "scram-sha-256", "scram.ScramLoginModule", ""),
		fmt.Sprintf(login, "scram-sha-512", "scram.ScramLoginModule", ""),
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
	)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := r.admin.AlterUserSCRAMs(r.ctx(), nil, []kadm.UpsertSCRAM{{User: "worker", Mechanism: mechanism, Iterations: 4096, Password: "hush right"}})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
	}
	grant := func(acl *kadm.ACLBuilder, operation kadm.ACLOperation) {
		acl.Allow("User:worker").AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(operation)
		created, err := r.admin.CreateACLs(r.ctx(), acl)
		require.NoError(t, err)
		r.eventually("the right is in force", func() bool {
			found, err := r.admin.DescribeACLs(r.ctx(), acl)
			return err == nil && len(found) == len(created) &&
				!slices.ContainsFunc(found, func(f kadm.DescribeACLsResult) bool { return len(f.Described) == 0 })
		})
	}
	refused := func(remedy string) {
		t.Helper()
		w := r.start(echo)
		require.ErrorContains(t, w.wait(), remedy)
		assert.NotContains(t, w.err.Error()+w.logged(), "hush")
		assert.NotContains(t, w.logged(), "joined the group")
	}

	r.cfg.TLS, r.cfg.SASLMechanism, r.cfg.SASLUsername, r.cfg.SASLPassword = true, "scram-sha-512", "worker", "hush wrong"
	refused("set tls-ca-file")
	r.cfg.TLSCAFile, r.cfg.TLSCertFile, r.cfg.TLSKeyFile = certFile, certFile, keyFile
	refused("check sasl-username, the password")
	r.cfg.SASLPassword = "hush right"
	refused("Read on the input topics")
	grant(kadm.NewACLs().Topics(r.cfg.Topics()...), kadm.OpRead)
	refused(`topic "` + r.cfg.OutputTopic + `" is denied; grant this worker's principal Write`)
	grant(kadm.NewACLs().Topics(r.cfg.OutputTopics()...), kadm.OpWrite)
	refused("Read on the consumer group")
	grant(kadm.NewACLs().Groups(r.cfg.Group), kadm.OpRead)

	mechanisms := []string{"plain", "scram-sha-256", "scram-sha-512"}
	for _, r.cfg.SASLMechanism = range mechanisms {
		r.produce(texts(r.cfg.SASLMechanism)...)
		w := r.start(echo)
		r.awaitCommitted()
		w.stop()
		assert.Regexp(t, `connected to Kafka.*tls=true(.*\n.*found topic){4}(?s:.*)joined the group`, w.logged())
	}
	assert.Equal(t, mechanisms, r.answered())
}
