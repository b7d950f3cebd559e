package corpus_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"byline/config"
	"byline/internal/corpus"
)

func TestAColumnThatNoRowHasIsAnError(t *testing.T) {
	const human, machine = `{"text": "a", "label": "human"}`, `{"text": "b", "label": "ai", "model": "x", "story": 1}`
	lastError := func(generator, group string, rows ...string) (last error) {
		labels := config.Defaults[config.Labels]()
		labels.GeneratorField, labels.GroupField = generator, group
		for _, last = range corpus.Labelled([]string{"-"}, strings.NewReader(strings.Join(rows, "\n")), config.Defaults[config.Input](), labels) {
			continue
		}
		return last
	}
	assert.NoError(t, lastError("model", "story", human, machine))
	assert.NoError(t, lastError("model", "group", human))
	assert.ErrorContains(t, lastError("engine", "story", human, machine), `generator-field is "engine"`)
	assert.ErrorContains(t, lastError("model", "event", human, machine), `group-field is "event"`)
}
