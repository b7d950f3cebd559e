package consumer

import (
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.40.0"
)

// OpenTelemetry's messaging conventions still change between releases. This file
// alone knows which one is followed.

const (
	scope     = "byline/consumer"
	schemaURL = semconv.SchemaURL
)

func partitionAttributes(p partitionID) []attribute.KeyValue {
	return []attribute.KeyValue{
		semconv.MessagingDestinationName(p.topic),
		semconv.MessagingDestinationPartitionID(strconv.Itoa(int(p.partition))),
	}
}

// processSpan leaves the key out: it is the producer's data, like the value.
func processSpan(j *job, group, clientID string) (string, []attribute.KeyValue) {
	return "process " + j.Topic, append(partitionAttributes(j.lane.partitionID),
		semconv.MessagingSystemKafka,
		semconv.MessagingOperationName("process"),
		semconv.MessagingOperationTypeProcess,
		semconv.MessagingConsumerGroupName(group),
		semconv.MessagingClientID(clientID),
		semconv.MessagingKafkaOffset(int(j.Offset)),
		semconv.MessagingMessageBodySize(len(j.Value)),
	)
}

func sendSpan(topic, clientID string, count int) (string, []attribute.KeyValue) {
	return "send " + topic, []attribute.KeyValue{
		semconv.MessagingSystemKafka,
		semconv.MessagingOperationName("send"),
		semconv.MessagingOperationTypeSend,
		semconv.MessagingDestinationName(topic),
		semconv.MessagingClientID(clientID),
		semconv.MessagingBatchMessageCount(count),
	}
}

func errorType(name string) attribute.KeyValue { return semconv.ErrorTypeKey.String(name) }
