package fleet

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

func TestDocumentOfEqualsTheDecodedReport(t *testing.T) {
	const text = `{"schema":1,"command":"status","host":"n1","status":"warning",
		"findings":[{"id":"a","severity":"warning"}],"not_checked":[{"id":"b"}],"ignored":[{"id":"c"}],"unchanged":[{"id":"d"}],
		"adapters":[{"name":"rxe0","software":true,"ports":[]},
			{"name":"mlx5_0","pci":"0000:18:00.2","parent":"0000:18:00.0","role":"spare","model":"ConnectX-6",
			"driver":"mlx5_core","psid":"MT_0000000223","firmware":"20.39.1002","hardware_version":"0","node_guid":"0x0000000000000007",
			"pcie":{"speed_gts":16,"width":16},"ports":[{"number":2},
				{"number":1,"state":"Active","link_layer":"InfiniBand","rate_gbps":200,"lid":4,"sm_lid":1,"sm_guid":"0x0000000000000009"}]}]}`
	var r report.Host
	var want Document
	if err := errors.Join(json.Unmarshal([]byte(text), &r), json.Unmarshal([]byte(text), &want)); err != nil {
		t.Fatal(err)
	}
	if got := DocumentOf(&r); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
