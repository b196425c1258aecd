package text

import "testing"

func TestFoldJoinsUnicodeForms(t *testing.T) {
	for a, b := range map[string]string{"RE\u0301SUME\u0301": "résumé", "\u1112\u1161\u11ab": "한", "I\u0307": "İ", "J\u030c": "ǰ"} {
		if Fold(a) != Fold(b) {
			t.Errorf("%+q and %+q differ", Fold(a), Fold(b))
		}
	}
	if Fold("é") == Fold("e") {
		t.Error("an accent was lost")
	}
}

func TestInFormOf(t *testing.T) {
	for _, c := range [][3]string{{"Cafe\u0301 1", "CAFÉ", "Café 1"}, {"Café 1", "e\u0301", "Cafe\u0301 1"}, {"Cafe\u0301 1", "1", "Cafe\u0301 1"}} {
		if got := InFormOf(c[0], c[1]); got != c[2] {
			t.Errorf("%+q: got %+q", c, got)
		}
	}
}
