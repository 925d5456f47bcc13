package main

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

type arrival struct {
	id             string
	version, token int64
	extra          string
}

func TestAuditFindsEachKindOfBreach(t *testing.T) {
	first, second := arrival{"a", 1, 7, ""}, arrival{"b", 2, 7, ""}
	for name, c := range map[string]struct {
		arrivals []arrival
		want     [5]int // Lost, phantom, changed, out of order, repeats.
		clean    bool
	}{
		"a late repeat":    {[]arrival{first, second, first}, [5]int{0, 0, 0, 0, 1}, true},
		"a loss":           {[]arrival{first}, [5]int{1, 0, 0, 0, 0}, false},
		"a rollback":       {[]arrival{first, {"c", 2, 8, ""}, second}, [5]int{0, 1, 0, 0, 0}, false},
		"other bytes":      {[]arrival{first, second, {"b", 2, 7, " "}}, [5]int{0, 0, 1, 0, 0}, false},
		"another id":       {[]arrival{first, second, {"c", 2, 7, ""}}, [5]int{0, 0, 1, 0, 0}, false},
		"overtaking":       {[]arrival{second, first}, [5]int{0, 0, 0, 1, 0}, false},
		"everything twice": {slices.Repeat([]arrival{first, second}, 2), [5]int{0, 0, 0, 0, 2}, false},
	} {
		a := newAudit([]round{{end: time.Now()}})
		a.committed("mysql", transfer{account: 4, firstVersion: 1, lastVersion: 2, token: 7})
		for _, m := range c.arrivals {
			a.arrived("redis", m.id, fmt.Appendf(nil, "mysql 4 %d %d 0\n%s%s", m.version, m.token, filler(m.token+m.version), m.extra))
		}
		f := a.close()
		if got := [5]int{f.lost, f.phantom, f.changed, f.outOfOrder, f.repeats}; got != c.want || f.clean() != c.clean {
			t.Errorf("%s: got %v, and clean is %v", name, got, f.clean())
		}
	}
}

func TestOneRoundMayNotPassTheBound(t *testing.T) {
	if (findings{messages: 1_000_000, repeats: repeatBound + 1, mostRepeats: repeatBound + 1}).clean() {
		t.Fail()
	}
}

func TestGrowthIsToldFromNoise(t *testing.T) {
	if grows([]int{5, 9, 7, 8, 9, 7, 9, 8}, 0) || !grows([]int{5, 6, 7, 8, 9, 10, 11, 12}, 10) {
		t.Fail()
	}
}
