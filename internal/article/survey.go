package article

import (
	"encoding/binary"

	"github.com/twmb/avro"

	"byline/config"
)

// valueBytes is what each Avro value counts for against max-article-bytes. One can take no bytes in
// the body, yet hundreds in memory.
const valueBytes = 32

// survey walks a body without decoding it, and refuses it if it is malformed or over a limit. The
// library bounds each array by the body's length, but nested ones multiply.
func (s *avroSchema) survey(body []byte, limits config.Input) error {
	w := surveyor{schema: s, limits: limits, body: body, room: limits.MaxArticleBytes}
	if w.value(s.root, "", 0); w.at < len(body) {
		w.malformed()
	}
	return w.err
}

// surveyor keeps its first error, after which every loop ends.
type surveyor struct {
	schema   *avroSchema
	limits   config.Input
	body     []byte
	at, room int
	err      error
}

func (w *surveyor) value(node *avro.SchemaNode, namespace string, depth int) {
	if w.err != nil {
		return
	}
	switch node.Type {
	case "null":
	case "boolean":
		w.skip(1)
	case "int", "long":
		w.long()
	case "float":
		w.skip(4)
	case "double":
		w.skip(8)
	case "string", "bytes":
		w.skip(w.long())
	case "fixed":
		w.skip(int64(node.Size))
	case "enum":
		if i, ok := w.choice(len(node.Symbols)); ok {
			w.spend(len(node.Symbols[i]))
		}
	case "union":
		if i, ok := w.choice(len(node.Branches)); ok {
			w.value(&node.Branches[i], namespace, depth)
		}
	case "record", "error":
		w.enter(depth)
		for i := 0; i < len(node.Fields) && w.err == nil; i++ {
			w.spend(valueBytes + len(node.Fields[i].Name))
			w.value(&node.Fields[i].Type, node.Namespace, depth+1)
		}
	case "array", "map":
		w.enter(depth)
		w.blocks(node, namespace, depth+1)
	default:
		w.reference(node.Type, namespace, depth)
	}
	w.spend(node.Scale) // a decimal is written out with as many digits
}

func (w *surveyor) reference(name, namespace string, depth int) {
	for _, full := range [...]string{fullName(namespace, name), name} {
		if definition, ok := w.schema.named[full]; ok {
			w.value(definition, namespace, depth)
			return
		}
	}
	w.fail(CauseUnsupportedFormat, "schema %d does not define %.200q", w.schema.id, name)
}

func (w *surveyor) blocks(node *avro.SchemaNode, namespace string, depth int) {
	for count := w.long(); count != 0 && w.err == nil; count = w.long() {
		if count < 0 { // the block's size follows
			count = -count
			w.long()
		}
		for left := uint64(count); left > 0 && w.err == nil; left-- {
			w.spend(valueBytes)
			if node.Type == "array" {
				w.value(node.Items, namespace, depth)
			} else {
				w.skip(w.long())
				w.value(node.Values, namespace, depth)
			}
		}
	}
}

func (w *surveyor) long() int64 {
	n, size := binary.Varint(w.body[w.at:])
	if size <= 0 {
		w.malformed()
		return 0
	}
	w.at += size
	return n
}

func (w *surveyor) choice(among int) (int, bool) {
	i := w.long()
	if i < 0 || i >= int64(among) {
		w.malformed()
	}
	return int(i), w.err == nil
}

func (w *surveyor) skip(n int64) {
	if n < 0 || n > int64(len(w.body)-w.at) {
		w.malformed()
		return
	}
	w.at += int(n)
}

func (w *surveyor) enter(depth int) {
	if depth >= w.limits.MaxJSONDepth {
		w.fail(CauseTooDeep, "the Avro nests deeper than max-json-depth, which is %d", w.limits.MaxJSONDepth)
	}
}

func (w *surveyor) spend(size int) {
	if w.room -= size; w.room < 0 {
		w.fail(CauseTooLarge, "the Avro has more values than fit in max-article-bytes, which is %d", w.limits.MaxArticleBytes)
	}
}

func (w *surveyor) malformed() {
	w.fail(CauseInvalidAvro, "the body stops matching schema %d at byte %d of %d", w.schema.id, w.at, len(w.body))
}

func (w *surveyor) fail(cause, format string, args ...any) {
	if w.err == nil {
		w.err = errorf(cause, format, args...)
	}
}
