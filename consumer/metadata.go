package consumer

import (
	"errors"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// metadataVersion has topic ids, which alone tell a recreated topic from the old
// one. kafka-go's own request stops short of it.
const metadataVersion = 10

// metadataRequest asks any broker about topics, at metadataVersion if it can.
type metadataRequest struct {
	clientID       string
	topics         []string
	withOperations bool
}

type metadataResponse struct {
	metadataRequest
	kmsg.MetadataResponse
}

func (metadataRequest) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:revive // kafka-go's name

func (metadataRequest) Required(map[protocol.ApiKey]int16) bool { return true }

func (m metadataRequest) RawExchange(rw io.ReadWriter) (protocol.Message, error) {
	// The pool knows the broker's versions only up to its own.
	versions, err := protocol.RoundTrip(rw, 0, 0, m.clientID, new(apiversions.Request))
	if err != nil {
		return nil, err
	}
	req := &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: m.withOperations}
	for _, api := range versions.(*apiversions.Response).ApiKeys {
		if api.ApiKey == req.Key() {
			req.Version = min(api.MaxVersion, metadataVersion)
		}
	}
	for _, topic := range m.topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	if _, err := rw.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(m.clientID)).AppendRequest(nil, req, 0)); err != nil {
		return nil, err
	}

	body, err := readResponse(rw)
	if err != nil {
		return nil, err
	}
	if req.IsFlexible() {
		// Kafka defines no tagged field for a response's header.
		if len(body) == 0 || body[0] != 0 {
			return nil, errors.New("the metadata response has an unknown header")
		}
		body = body[1:]
	}
	res := &metadataResponse{m, kmsg.MetadataResponse{Version: req.Version}}
	return res, res.ReadFrom(body)
}
