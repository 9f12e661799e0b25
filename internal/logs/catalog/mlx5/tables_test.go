package mlx5

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

func TestEveryCommandHasAPurpose(t *testing.T) {
	for opcode, name := range opcodes() {
		if c := commandOf("", opcode); c.Name != name || c.Purpose == mlx.UnknownPurpose {
			t.Errorf("0x%x is %s", opcode, c)
		}
	}
}
