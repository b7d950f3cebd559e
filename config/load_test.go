package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type worker struct {
	Common
	Kafka  Kafka  `embed:""`
	Scorer Scorer `embed:""`
}

func parse(t *testing.T, file string, args ...string) (worker, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "byline.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	var w worker
	_, err := Parse(&w, append(args, "--config", path))
	return w, err
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	t.Setenv("BYLINE_GROUP", "variable")
	t.Setenv("BYLINE_OUTPUT_TOPIC", "variable")
	t.Setenv("BYLINE_FLAGGED_TOPIC", "")
	w, err := parse(t, "group: file\noutput-topic: file\ndead-letter-topic: file\nflagged-topic: file", "--group", "flag")
	require.NoError(t, err)
	assert.Equal(t, []string{"flag", "variable", "file", ""}, []string{w.Kafka.Group, w.Kafka.OutputTopic, w.Kafka.DeadLetterTopic, w.Kafka.FlaggedTopic})
	assert.Equal(t, []string{"articles"}, w.Kafka.InputTopics)
}

func TestAFileAsPeopleTypeIt(t *testing.T) {
	w, err := parse(t, "\ufeff# worker\r\n---\r\nformat: 1\r\nBrokers: [a:1, b:2]\r\ninput_topic: x,y\r\n\r\ngroup: 007\r\n"+
		"threads: 3\r\nbatch-wait: 7ms\r\ntls: yes\r\nmodel:\r\nlayers: 4\r\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"a:1", "b:2"}, w.Kafka.Brokers)
	assert.Equal(t, []string{"x", "y"}, w.Kafka.InputTopics)
	assert.Equal(t, "007", w.Kafka.Group)
	assert.True(t, w.Kafka.TLS)
	assert.Equal(t, 3, w.Scorer.Threads)
	assert.Equal(t, 7*time.Millisecond, w.Scorer.BatchWait)

	_, err = parse(t, "")
	assert.NoError(t, err)
}

func TestTheVariableCanNameTheFile(t *testing.T) {
	t.Setenv("BYLINE_CONFIG", "absent.yaml")
	_, err := Parse(&worker{}, nil)
	assert.ErrorContains(t, err, "config file absent.yaml")
}

func TestABadSettingIsNamed(t *testing.T) {
	for file, message := range map[string]string{
		"group: a\ngruop: b":           `line 2: "gruop" is not a setting`,
		"threads: many":                "--threads",
		"threads: -1":                  "threads is -1",
		"device: tpu":                  "--device",
		"group: {a: b}":                "group must be a single value",
		"sasl-password: [hunter2]":     "sasl-password must be a single value",
		"sasl-password: *hunter2":      "put it in quotes",
		"sasl-password: !hunter2":      "put it in quotes",
		"sasl-password: &hunter2":      "put it in quotes",
		"group: a\ngroup: b":           `"group" already defined`,
		"client-id: a\nclient_id: b":   "client-id is set twice",
		"format: 2":                    "its format is 2",
		"group: a\n---\nthreads: 2":    "more than one YAML document",
		"sasl-password=hunter2hunter2": `lines of "setting: value"`,
	} {
		_, err := parse(t, file)
		require.ErrorContains(t, err, message, file)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestAnUnknownVariableIsNamedUnlessKubernetesSetIt(t *testing.T) {
	for _, link := range []string{"BYLINE_SERVICE_HOST", "BYLINE_PORT", "BYLINE_KAFKA_PORT_9092_TCP_ADDR", "BYLINE_SERVICE_PORT_METRICS"} {
		t.Setenv(link, "1")
	}
	_, err := parse(t, "")
	require.NoError(t, err)
	t.Setenv("BYLINE_BROKER", "a:1")
	_, err = parse(t, "")
	assert.ErrorContains(t, err, "BYLINE_BROKER ")
}

func TestDefaultsAreValid(t *testing.T) {
	for _, group := range []interface{ Validate() error }{
		Defaults[Kafka](), Defaults[Input](), Defaults[Labels](), Defaults[Scorer](), Defaults[Stack](), Defaults[Train](),
	} {
		assert.NoError(t, group.Validate())
	}
}
