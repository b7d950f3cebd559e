package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWatchMustSeeItsState(t *testing.T) {
	assert.NoError(t, pressed(10, 10, false))
	assert.NoError(t, pressed(0, 10, true))
	assert.ErrorContains(t, pressed(10, 0, false), "no record waited")
	assert.ErrorContains(t, pressed(0, 10, false), "no record of the backlog")
	assert.ErrorContains(t, pressed(1, 10, true), "refused writes")
}

func TestASwallowedBacklogFailsThoughFlat(t *testing.T) {
	assert.ErrorContains(t, flat([]int64{300e6, 300e6}, 200e6), "over 200 MB")
}
