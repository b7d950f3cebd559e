package config

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kafka holds the settings of the worker's connection to Kafka.
type Kafka struct {
	Brokers         []string `name:"brokers" default:"127.0.0.1:9092" help:"Bootstrap brokers, as host:port."`
	InputTopics     []string `name:"input-topic" default:"articles" help:"Topics that articles are read from."`
	OutputTopic     string   `name:"output-topic" default:"verdicts" help:"Topic that gets every verdict."`
	FlaggedTopic    string   `name:"flagged-topic" default:"verdicts.flagged" help:"Topic that also gets the ai and mixed verdicts; empty for none."`
	DeadLetterTopic string   `name:"dead-letter-topic" default:"articles.dead-letter" help:"Topic that gets the records that cannot be scored."`
	Group           string   `name:"group" default:"byline" help:"Consumer group. Workers in one group share the partitions."`
	ClientID        string   `name:"client-id" default:"byline" help:"Name by which brokers log this worker and apply quotas."`
	StartOffset     string   `name:"start-offset" default:"earliest" help:"Where a new group starts: earliest, or latest to skip the backlog."`
	Compression     string   `name:"compression" default:"none" help:"Codec for what is written: none, gzip, snappy, lz4 or zstd. All are read."`

	QueueRecords   int `name:"queue-records" default:"1024" help:"Most records held between fetching and writing. Too few leave the scorer idle behind a slow article."`
	QueueBytes     int `name:"queue-bytes" default:"67108864" help:"Most bytes of records held between fetching and writing. A larger record passes alone."`
	MaxRecordBytes int `name:"max-record-bytes" default:"33554432" help:"Largest record, once decompressed, that is read into memory. A larger one becomes a dead letter that only points to it. Keep it above max-article-bytes."`

	CommitInterval   time.Duration `name:"commit-interval" default:"500ms" help:"How often offsets are committed. A crash repeats about this much work."`
	MetadataInterval time.Duration `name:"metadata-interval" default:"5s" help:"How often to look for new topics and partitions."`
	ConnectTimeout   time.Duration `name:"connect-timeout" default:"30s" help:"How long to wait for a broker at start-up. Later outages are retried."`
	SessionTimeout   time.Duration `name:"session-timeout" default:"20s" help:"How long a crashed worker keeps its partitions. Too short, and a pause counts as a crash."`
	DrainTimeout     time.Duration `name:"drain-timeout" default:"10s" help:"How long a shutdown may take. Work left unfinished is read again by the next worker."`
	StallTimeout     time.Duration `name:"stall-timeout" default:"5m" help:"Exit with an error when scoring one article, or one write, has not succeeded for this long. An article gets this much for each MiB."`

	TLS           bool   `name:"tls" help:"Connect over TLS. Any other tls- setting implies it."`
	TLSCAFile     string `name:"tls-ca-file" help:"PEM file of the authorities to trust, in place of the system's."`
	TLSCertFile   string `name:"tls-cert-file" help:"PEM file of the client certificate, for mutual TLS."`
	TLSKeyFile    string `name:"tls-key-file" help:"PEM file of the client certificate's key."`
	TLSServerName string `name:"tls-server-name" help:"Name to expect in the brokers' certificates, if not their host name."`

	SASLMechanism    string `name:"sasl-mechanism" default:"none" help:"Authentication: none, plain, scram-sha-256 or scram-sha-512."`
	SASLUsername     string `name:"sasl-username" help:"SASL user."`
	SASLPassword     Secret `name:"sasl-password" help:"SASL password. Set it in the environment: other users can see a flag."`
	SASLPasswordFile string `name:"sasl-password-file" help:"File that holds the SASL password."`
}

// UsesTLS reports whether any setting asks for TLS.
func (k Kafka) UsesTLS() bool {
	return k.TLS || k.TLSCAFile != "" || k.TLSCertFile != "" || k.TLSServerName != ""
}

// OutputTopics lists the topics that the worker writes to.
func (k Kafka) OutputTopics() []string {
	if k.FlaggedTopic == "" {
		return []string{k.OutputTopic, k.DeadLetterTopic}
	}
	return []string{k.OutputTopic, k.FlaggedTopic, k.DeadLetterTopic}
}

// Topics lists every topic that the worker reads or writes.
func (k Kafka) Topics() []string { return slices.Concat(k.InputTopics, k.OutputTopics()) }

// Validate reports every invalid setting, by name.
func (k Kafka) Validate() error {
	var p kafkaProblems
	p.require(len(k.Brokers) > 0, "brokers is empty; give at least one host:port")
	for _, b := range k.Brokers {
		_, port, _ := net.SplitHostPort(b)
		n, err := strconv.ParseUint(port, 10, 16)
		p.require(err == nil && n > 0, "brokers has %q; it must be host:port, with a port from 1 to 65535", b)
	}
	k.validateTopics(&p)
	p.require(k.Group != "", "group is empty; name the consumer group")
	p.oneOf("start-offset", k.StartOffset, "earliest", "latest")
	p.oneOf("compression", k.Compression, "none", "gzip", "snappy", "lz4", "zstd")
	p.require(k.QueueRecords >= 1 && k.QueueRecords <= 1<<20, "queue-records is %d; it must be from 1 to %d", k.QueueRecords, 1<<20)
	p.require(k.QueueBytes >= 1024, "queue-bytes is %d; it must be at least 1024", k.QueueBytes)
	p.require(k.MaxRecordBytes >= 1024, "max-record-bytes is %d; it must be at least 1024", k.MaxRecordBytes)
	p.duration("commit-interval", k.CommitInterval, time.Millisecond)
	p.duration("metadata-interval", k.MetadataInterval, 10*time.Millisecond)
	p.duration("connect-timeout", k.ConnectTimeout, 100*time.Millisecond)
	p.duration("session-timeout", k.SessionTimeout, time.Second)
	p.duration("drain-timeout", k.DrainTimeout, 100*time.Millisecond)
	p.duration("stall-timeout", k.StallTimeout, time.Second)
	k.validateSecurity(&p)
	return errors.Join(p...)
}

var kafkaTopicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (k Kafka) validateTopics(p *kafkaProblems) {
	usedBy := map[string]string{}
	check := func(setting, topic string) {
		if !kafkaTopicName.MatchString(topic) || topic == "." || topic == ".." {
			p.require(false, "%s is %q; a topic name is 1 to 249 letters, digits, '.', '_' or '-'", setting, topic)
			return
		}
		// A topic both read and written would feed the worker its own output.
		p.require(usedBy[topic] == "", "%s is %q, and so is %s; every topic must differ", setting, topic, usedBy[topic])
		usedBy[topic] = setting
	}
	p.require(len(k.InputTopics) > 0, "input-topic is empty; give at least one topic")
	for _, topic := range k.InputTopics {
		check("input-topic", topic)
	}
	check("output-topic", k.OutputTopic)
	if k.FlaggedTopic != "" {
		check("flagged-topic", k.FlaggedTopic)
	}
	check("dead-letter-topic", k.DeadLetterTopic)
}

func (k Kafka) validateSecurity(p *kafkaProblems) {
	p.require((k.TLSCertFile == "") == (k.TLSKeyFile == ""),
		"tls-cert-file is %q and tls-key-file is %q; mutual TLS needs both", k.TLSCertFile, k.TLSKeyFile)
	p.oneOf("sasl-mechanism", k.SASLMechanism, "none", "plain", "scram-sha-256", "scram-sha-512")
	if k.SASLMechanism == "none" {
		p.require(k.SASLUsername == "" && k.SASLPassword == "" && k.SASLPasswordFile == "",
			`sasl-mechanism is "none", but a SASL user or password is set; choose plain, scram-sha-256 or scram-sha-512`)
		return
	}
	p.require(k.SASLUsername != "", "sasl-username is empty; sasl-mechanism %q needs one", k.SASLMechanism)
	p.require((k.SASLPassword == "") != (k.SASLPasswordFile == ""),
		"sasl-mechanism %q needs exactly one of sasl-password and sasl-password-file", k.SASLMechanism)
}

// kafkaProblems collects errors, so that one run shows them all.
type kafkaProblems []error

func (p *kafkaProblems) require(ok bool, format string, args ...any) {
	if !ok {
		*p = append(*p, fmt.Errorf(format, args...))
	}
}

func (p *kafkaProblems) oneOf(setting, value string, allowed ...string) {
	p.require(slices.Contains(allowed, value), "%s is %q; it must be one of %s", setting, value, strings.Join(allowed, ", "))
}

func (p *kafkaProblems) duration(setting string, value, least time.Duration) {
	const most = 24 * time.Hour // the protocol counts milliseconds in 32 bits
	p.require(value >= least && value <= most, "%s is %s; it must be from %s to %s", setting, value, least, most)
}
