package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"byline/internal/kafkatest"
)

// record is one line of kcat's JSON output.
type record struct {
	Topic     string
	Partition int32
	Offset    int64
	Millis    int64 `json:"ts"`
	Key       *string
	Payload   *string
	Headers   []string // name, value, name, value
}

func (r record) header(name string) string {
	for pair := range slices.Chunk(r.Headers, 2) {
		if pair[0] == name {
			return pair[1]
		}
	}
	return ""
}

// kcat reads a whole topic, each partition in order. It shares no code with the
// worker, nor with the client that wrote the input.
func kcat(ctx context.Context, brokers []string, topic string) ([]record, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkatest.Patience)
	defer cancel()
	var problems bytes.Buffer
	cmd := exec.CommandContext(ctx, "kcat", "-b", strings.Join(brokers, ","), "-C", "-t", topic, "-o", "beginning", "-e", "-q", "-J")
	cmd.Stderr = &problems
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("kcat on %s: %w: %s", topic, err, &problems)
	}
	var records []record
	for line := range bytes.Lines(out) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("kcat on %s: %w", topic, err)
		}
		records = append(records, r)
	}
	return records, nil
}
