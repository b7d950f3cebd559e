package consumer

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/segmentio/kafka-go"
)

// balancer deals the partitions of all topics out evenly, which kafka-go's own
// do only topic by topic. On the group's leader it remembers what it dealt, so
// that a partition added at any moment since is noticed.
type balancer struct {
	dealt atomic.Pointer[map[string]int] // partitions by topic; nil unless leader
}

func (*balancer) ProtocolName() string { return "roundrobin" }

// UserData is called at the start of every join.
func (b *balancer) UserData() ([]byte, error) {
	b.dealt.Store(nil)
	return nil, nil
}

func (b *balancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	slices.SortFunc(members, func(a, b kafka.GroupMember) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(partitions, func(a, b kafka.Partition) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID))
	})
	assignments := kafka.GroupMemberAssignments{}
	for _, m := range members {
		assignments[m.ID] = map[string][]int{}
	}
	dealt, turn := map[string]int{}, 0
	for _, p := range partitions {
		for range members {
			m := members[turn%len(members)]
			turn++
			if slices.Contains(m.Topics, p.Topic) {
				assignments[m.ID][p.Topic] = append(assignments[m.ID][p.Topic], p.ID)
				dealt[p.Topic]++
				break
			}
		}
	}
	b.dealt.Store(&dealt)
	return assignments
}

// outdated reports whether this member dealt the current assignment, and the
// topics have partitions that it lacks.
func (b *balancer) outdated(l *layout, topics []string) bool {
	dealt := b.dealt.Load()
	return dealt != nil && slices.ContainsFunc(topics, func(topic string) bool {
		return l.partitions(topic) != (*dealt)[topic]
	})
}
