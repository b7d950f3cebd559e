package consumer_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"byline/config"
	"byline/consumer"
)

func TestInvalidSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(*config.Kafka){
		`brokers has "kafka"; it must be host:port`:        func(k *config.Kafka) { k.Brokers = []string{"kafka"} },
		`input-topic is empty`:                             func(k *config.Kafka) { k.InputTopics = nil },
		`output-topic is "a b"; a topic name is`:           func(k *config.Kafka) { k.OutputTopic = "a b" },
		`dead-letter-topic is "articles", and so is input`: func(k *config.Kafka) { k.DeadLetterTopic = "articles" },
		`start-offset is "end"; it must be one of`:         func(k *config.Kafka) { k.StartOffset = "end" },
		`queue-records is 0; it must be from 1`:            func(k *config.Kafka) { k.QueueRecords = 0 },
		`drain-timeout is 0s; it must be from 100ms`:       func(k *config.Kafka) { k.DrainTimeout = 0 },
		`mutual TLS needs both`:                            func(k *config.Kafka) { k.TLSKeyFile = "key.pem" },
		`sasl-mechanism is "none", but`:                    func(k *config.Kafka) { k.SASLPassword = "hush" },
		`needs exactly one of sasl-password and`:           func(k *config.Kafka) { k.SASLMechanism, k.SASLUsername = "plain", "worker" },
	} {
		var cfg config.Kafka
		require.NoError(t, kong.ApplyDefaults(&cfg))
		require.NoError(t, cfg.Validate())
		spoil(&cfg)
		require.ErrorContains(t, cfg.Validate(), want)
		assert.Equal(t, cfg.Validate(), consumer.Run(t.Context(), cfg, processor(echo), consumer.Options{}))
	}
}

func TestPasswordIsNeverPrinted(t *testing.T) {
	t.Parallel()
	cfg := config.Kafka{SASLPassword: "hush"}
	encoded, err := json.Marshal(cfg)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprintf("%v %+v %#v %s %v", cfg, cfg, cfg, encoded, cfg.Validate()), "hush")
}
