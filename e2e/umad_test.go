package e2e

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A dump is one record as smpquery, perfquery or saquery prints it, by label.
type dump map[string]string

var dumpLine = regexp.MustCompile(`(?m)^\s*([A-Za-z][\w /]*?):?\.{2,}(.*)$`)

// dumps splits a tool's output into records: a label that comes again starts the next.
func dumps(t *testing.T, command ...string) (records []dump) {
	t.Helper()
	for _, line := range dumpLine.FindAllStringSubmatch(run(t, command[0], command[1:]...).want(0).output, -1) {
		if len(records) == 0 || records[len(records)-1][line[1]] != "" {
			records = append(records, dump{})
		}
		records[len(records)-1][line[1]] = line[2]
	}
	if len(records) == 0 {
		t.Fatalf("%s printed no record", command)
	}
	return records
}

// labels gives, for each field of package mad, what the tools call it.
var labels = map[string]string{
	"Text": "Node Description|NodeDescription", "Type": "NodeType|node_type", "Ports": "NumPorts|num_ports",
	"SystemGUID": "SystemGuid|sys_guid", "GUID": "Guid|node_guid|GUID", "PortGUID": "PortGuid|port_guid",
	"DeviceID": "DevId|device_id", "Revision": "Revision|revision", "Port": "LocalPort|port_num|PortSelect", "VendorID": "VendorId|vendor_id",
	"Activity": "ActCount", "Priority": "Priority", "State": "LinkState|SMState",
	"SubnetPrefix": "GidPrefix", "LID": "Lid|lid|LID", "LMC": "LMC", "ManagerLID": "SMLid", "ManagerSL": "SMSL",
	"Capabilities": "CapMask|Capability mask", "PhysicalState": "PhysLinkState", "ClassVersion": "Class version", "TopLID": "LinearFdbTop",
	"PartitionCap": "PartCap|partition_cap", "PartitionEnforcementCap": "PartEnforceCap", "MGID": "MGID", "MLID": "mlid|Mlid",
	"PortRecord.LID": "EndPortLid", "Number": "PortNum",
	"FromLID": "FromLID", "FromPort": "FromPort", "ToPort": "ToPort", "ToLID": "ToLID",
	"Destination": "dgid", "Source": "sgid", "DestinationLID": "dlid", "SourceLID": "slid", "PKey": "pkey", "ServiceLevel": "sl",

	"SymbolErrors": "SymbolErrorCounter", "LinkErrorRecoveries": "LinkErrorRecoveryCounter", "LinkDowned": "LinkDownedCounter",
	"RcvErrors": "PortRcvErrors", "RcvRemotePhysicalErrors": "PortRcvRemotePhysicalErrors", "RcvSwitchRelayErrors": "PortRcvSwitchRelayErrors",
	"XmitDiscards": "PortXmitDiscards", "XmitConstraintErrors": "PortXmitConstraintErrors", "RcvConstraintErrors": "PortRcvConstraintErrors",
	"LocalLinkIntegrityErrors": "LocalLinkIntegrityErrors", "ExcessiveBufferOverruns": "ExcessiveBufferOverrunErrors", "VL15Dropped": "VL15Dropped",
	"XmitData": "PortXmitData", "RcvData": "PortRcvData", "XmitPackets": "PortXmitPkts", "RcvPackets": "PortRcvPkts", "XmitWait": "PortXmitWait",
}

// agree compares every exported field, so one that is added to package mad must be given a label.
func (d dump) agree(t *testing.T, ours reflect.Value) {
	t.Helper()
	for field, value := range ours.Fields() {
		if !field.IsExported() {
			continue
		}
		if field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[ib.GID]() {
			d.agree(t, value)
			continue
		}
		names, special := labels[ours.Type().Name()+"."+field.Name]
		if !special {
			names = labels[field.Name]
		}
		var theirs string
		for name := range strings.SplitSeq(names, "|") {
			theirs += d[name]
		}
		theirs = strings.NewReplacer("Channel Adapter", "CA", "Initialize", "Initializing").Replace(theirs)
		number, err := strconv.ParseUint(theirs, 0, 64)
		if theirs != fmt.Sprint(value) && (err != nil || !value.CanUint() || number != value.Uint()) {
			t.Errorf("%s.%s is %v, and %s is %q", ours.Type(), field.Name, value, names, theirs)
		}
	}
	if port, ok := ours.Interface().(mad.PortInfo); ok {
		d.agreeOnLink(t, &port)
	}
}

func (d dump) agreeOnLink(t *testing.T, port *mad.PortInfo) {
	t.Helper()
	speeds := strings.NewReplacer("2.5", "SDR", "5.0", "DDR", "10.0", "QDR", "14.0625", "FDR", "25.78125", "EDR", "53.125", "HDR",
		" Gbps", "", " or", "", "X", "", "No Extended Speed", "", "0", "")
	theirs := func(which string) string {
		return fmt.Sprint(strings.Fields(speeds.Replace(d["LinkWidth"+which])), strings.Fields(speeds.Replace(d["LinkSpeed"+which]+" "+d["LinkSpeedExt"+which])))
	}
	for which, ours := range map[string]ib.Abilities{"Supported": port.Supported(), "Enabled": port.Enabled()} {
		if got := fmt.Sprint(ours.Lanes, ours.Speeds); got != theirs(which) {
			t.Errorf("%s is %s, not %s", which, got, theirs(which))
		}
	}
	if rate, up := port.Rate(); up && !regexp.MustCompile(fmt.Sprintf(`^\[%d\] .*%s\]$`, rate.Lanes, rate.Speed)).MatchString(theirs("Active")) {
		t.Errorf("the rate is %v, not %s", rate, theirs("Active"))
	}
	if mtu, _ := strconv.Atoi(d["NeighborMTU"]); mtu != port.MTU() {
		t.Errorf("the MTU is %d, not %s", port.MTU(), d["NeighborMTU"])
	}
}

func openPort(t *testing.T, options umad.Options) *umad.Client {
	t.Helper()
	client, err := umad.Open("/dev/infiniband/umad0", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

// unusualSubnet gives a value to fields that are otherwise zero. Its SM does
// not sweep, so that nothing changes between two readings.
var unusualSubnet = []string{
	"--sm", "host16:9", "--degraded", "6", "--show-limits", "--sm-option", "lmc 2", "--sm-option", "sweep_interval 0",
	"--sm-option", "subnet_prefix 0xfe80000000000042",
}

func TestLabAttributesAgreeWithTheTools(t *testing.T) {
	t.Parallel()
	inLab(t, unusualSubnet, func() {
		client := openPort(t, umad.Options{})
		agree := func(to umad.Address, ours mad.Attribute, modifier uint32, command ...string) {
			t.Helper()
			if err := client.Get(t.Context(), to, ours, modifier); err != nil {
				t.Fatalf("%T: %v", ours, err)
			}
			dumps(t, command...)[0].agree(t, reflect.ValueOf(ours).Elem())
		}
		const smLID = 4
		for lid := ib.LID(smLID); lid <= 24*4; lid += 4 {
			to, name := umad.Address{LID: lid}, fmt.Sprint(lid)
			agree(to, &mad.NodeDescription{}, 0, "smpquery", "nodedesc", name)
			agree(to, &mad.NodeInfo{}, 0, "smpquery", "nodeinfo", name)
			agree(to, &mad.PortInfo{}, 1, "smpquery", "portinfo", name, "1")
		}
		agree(umad.Directed(1, 5), &mad.NodeInfo{}, 0, "smpquery", "-D", "nodeinfo", "0,1,5")
		agree(umad.Directed(1), &mad.PortInfo{}, 0, "smpquery", "-D", "portinfo", "0,1", "0")
		var switchInfo mad.SwitchInfo
		agree(umad.Directed(1), &switchInfo, 0, "smpquery", "-D", "switchinfo", "0,1")
		if !switchInfo.EnhancedPort0() {
			t.Error("the switch's port 0 is enhanced")
		}
		agree(umad.Address{LID: smLID}, &mad.AdministrationInfo{}, 0, "saquery", "-c")

		// No packet passes this port of the switch, so its counters do not change.
		var leaf mad.PortInfo
		agree(umad.Directed(1), &leaf, 0, "smpquery", "-D", "portinfo", "0,1", "0")
		to, name := umad.Address{LID: leaf.LID}, fmt.Sprint(leaf.LID)
		for _, attribute := range []reflect.Type{reflect.TypeFor[mad.PortCounters](), reflect.TypeFor[mad.PortCountersExtended]()} {
			for i := 1; i < attribute.NumField(); i++ { // another value for each, in its upper bits if it has them
				if attribute.Field(i).Type.Kind() == reflect.Struct {
					continue
				}
				value := uint64(i) | uint64(1)<<(attribute.Field(i).Type.Bits()-2)&^0xff
				lab(t, "ctl", fmt.Sprintf(`PerformanceSet "leaf1"[3] %s.%s=%d`, attribute.Name(), labels[attribute.Field(i).Name], value)).want(0, "has been set")
			}
		}
		agree(to, &mad.PortCounters{Port: 3}, 0, "perfquery", name, "3")
		lab(t, "set", "extended-errors", "0x100000000000")
		agree(to, &mad.PortCountersExtended{Port: 3}, 0, "perfquery", "-x", name, "3")

		var pma mad.PerformanceInfo
		sum := mad.PortCounters{Port: mad.AllPorts}
		if err := errors.Join(client.Get(t.Context(), to, &pma, 0), client.Get(t.Context(), to, &sum, 0)); err != nil {
			t.Fatal(err)
		}
		if !pma.HasAllPortSelect() || !pma.HasExtendedCounters() || !pma.HasXmitWait() || !pma.HasExtendedErrors() {
			t.Errorf("%#x lacks what perfquery has just used", pma.Capabilities)
		}
		run(t, "perfquery", "-a", name).want(0, fmt.Sprintf("port 255 (CapMask: %#x)", pma.Capabilities),
			fmt.Sprintf("SymbolErrorCounter:..............%d ", sum.SymbolErrors))
		wantNoSet(t)
	})
}

func TestLabForwardingTableAgreesWithIbroute(t *testing.T) {
	t.Parallel()
	inLab(t, unusualSubnet, func() {
		client, blocks := openPort(t, umad.Options{}), make([]mad.ForwardingBlock, 2)
		for i := range blocks {
			if err := client.Get(t.Context(), umad.Directed(1), &blocks[i], uint32(i)); err != nil {
				t.Fatal(err)
			}
		}
		var ours []string
		for lid, port := range slices.Concat(blocks[0].Ports[:], blocks[1].Ports[:]) {
			if port != mad.NoRoute {
				ours = append(ours, fmt.Sprintf("0x%04x %03d", lid, port))
			}
		}
		theirs := regexp.MustCompile(`(?m)^0x\w{4} \d{3}`).FindAllString(run(t, "ibroute", "-n", "-D", "0,1").want(0).output, -1)
		if len(theirs) < mad.LIDsPerBlock || !slices.Equal(ours, theirs) {
			t.Errorf("got %q, and ibroute %q", ours, theirs)
		}
	})
}

func TestLabPKeysAndVLsAgreeWithSmpquery(t *testing.T) {
	t.Parallel()
	options := []string{
		"--sm-option", "partition_config_file " + saveAs(t, "partitions.conf", tenants), "--sm-option", "qos TRUE",
		"--sm-option", "qos_swe_sl2vl 3,1,4,1,5,2,6,5,3,5,7,15,7,0,3,2", "--sm-option", "qos_ca_sl2vl 2,7,1,0,2,0,1,6,2,15,4,5,0,4,5,2",
	}
	inLab(t, options, func() {
		client := openPort(t, umad.Options{})
		for route, hop := range map[string][2]uint8{"0": {0, 0}, "0,1": {2, 1}} {
			to := umad.Directed([]uint8{1}[:len(route)/2]...)
			var keys mad.PKeyBlock
			var table mad.SLToVL
			if err := errors.Join(client.Get(t.Context(), to, &keys, mad.PKeyModifier(hop[1], 0)), client.Get(t.Context(), to, &table, mad.SLToVLModifier(hop[0], hop[1]))); err != nil {
				t.Fatal(err)
			}
			vls := fmt.Sprintf("in %d, out %d: ", hop[0], hop[1])
			for _, vl := range table.VLs {
				vls = fmt.Sprintf("%s|%2d", vls, vl)
			}
			run(t, "smpquery", "-D", "sl2vl", route, fmt.Sprint(hop[1])).want(0, vls, "|15|")
			run(t, "smpquery", "-D", "pkeys", route, fmt.Sprint(hop[1])).want(0, "0: "+strings.Trim(fmt.Sprint(keys.Keys[:8]), "[]"), "0x8011")
		}

		groups, err := umad.Table(t.Context(), client, umad.Address{LID: ib.LID(portOfLab(t, "host16", 1).lid)}, mad.GroupsWithMGID(ib.PKey(0x11).BroadcastGroup()))
		if err != nil || len(groups) != 1 || groups[0].MTU() != 4096 || groups[0].Gbps() != 10 {
			t.Fatalf("got %+v, %v", groups, err)
		}
		theirs := dumps(t, "saquery", "MCMR", "--mgid", "ff12:401b:8011::ffff:ffff")[0]
		if theirs.agree(t, reflect.ValueOf(groups[0])); theirs["mtu"] != "0x85" || theirs["rate"] != "0x83" {
			t.Errorf("saquery has %v", theirs)
		}
	})
}

func agreeOnTable[Record any](t *testing.T, query mad.Query[Record], records int, saquery ...string) ([]Record, []dump) {
	t.Helper()
	const smLID = 4
	ours, err := umad.Table(t.Context(), openPort(t, umad.Options{}), umad.Address{LID: smLID}, query)
	theirs := dumps(t, append([]string{"saquery"}, saquery...)...)
	if err != nil || len(ours) != records || len(theirs) != records {
		t.Fatalf("%s: %d records against %d, and want %d; %v", saquery, len(ours), len(theirs), records, err)
	}
	for i, record := range ours {
		theirs[i].agree(t, reflect.ValueOf(record))
	}
	return ours, theirs
}

func TestLabTablesAgreeWithSaquery(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat(unusualSubnet, []string{"--sm", "host2:1", "--sm-option", "sminfo_polling_timeout 600000"}), func() {
		nodes, _ := agreeOnTable(t, mad.AllNodes(), 24, "NR") // of 14 packets
		agreeOnTable(t, mad.NodesWithLID(nodes[5].LID), 1, "NR", fmt.Sprint(nodes[5].LID))
		agreeOnTable(t, mad.AllLinks(), 64, "LR")
		agreeOnTable(t, mad.AllManagers(), 2, "SMIR")
		for _, node := range nodes {
			if node.Node.Type == ib.Adapter {
				agreeOnTable(t, mad.PortsWithLID(node.LID), 1, "PIR", fmt.Sprint(node.LID))
			}
		}

		from, to := ib.GID{Prefix: ib.DefaultPrefix | 0x42, GUID: nodes[0].Node.PortGUID}, ib.GID{Prefix: ib.DefaultPrefix | 0x42, GUID: nodes[2].Node.PortGUID}
		paths, theirs := agreeOnTable(t, mad.PathsBetween(from, to), 16, "--sgid-to-dgid", from.String()+"-"+to.String())
		if code, _ := strconv.ParseUint(theirs[0]["mtu"], 0, 8); paths[0].MTU() != 128<<(code&0x3f) {
			t.Errorf("the path's MTU is %d, and its code %#x", paths[0].MTU(), code)
		}
		if none, err := umad.Table(t.Context(), openPort(t, umad.Options{}), umad.Address{LID: 4}, mad.NodesWithLID(40000)); len(none) != 0 || err != nil {
			t.Errorf("a LID that no port has gave %v, %v", none, err)
		}
	})
}

func TestLabClientPipelines(t *testing.T) {
	inLab(t, []string{"--latency", "200ms"}, func() {
		client := openPort(t, umad.Options{Window: 8})
		var callers sync.WaitGroup
		for lid := ib.LID(1); lid <= 24; lid++ {
			callers.Go(func() {
				var port mad.PortInfo
				if err := client.Get(t.Context(), umad.Address{LID: lid}, &port, 0); err != nil || port.LID != lid {
					t.Errorf("LID %d: got %+v, %v", lid, port, err)
				}
			})
		}
		callers.Wait()
		lab(t, "stats").want(0, "peak_outstanding 8 ")
	})
}

// Every reply comes after its request was sent again, and some callers have given up by then.
func TestLabClientUnderLossLatenessAndCancellation(t *testing.T) {
	inLab(t, []string{"--latency", "30ms", "--loss", "0.3", "--seed", "1"}, func() {
		client := openPort(t, umad.Options{Timeout: 20 * time.Millisecond, Tries: 200, Window: 32})
		var cancelled atomic.Int32
		var callers sync.WaitGroup
		for i := range 32 {
			callers.Go(func() {
				for round := range 12 {
					deadline := time.Minute
					if (i+round)%3 == 0 {
						deadline = 10 * time.Millisecond
					}
					ctx, cancel := context.WithTimeout(t.Context(), deadline)
					err := queryAndVerify(ctx, client, ib.LID(1+(i+round)%24), round%4 == 0)
					cancel()
					if deadline < time.Minute && errors.Is(err, context.DeadlineExceeded) {
						cancelled.Add(1)
					} else if err != nil {
						t.Error(err)
					}
				}
			})
		}
		callers.Wait()
		if stats := lab(t, "stats").output; cancelled.Load() == 0 || strings.Contains(stats, "lost 0\n") || strings.Contains(stats, "retries 0\n") {
			t.Errorf("%d were cancelled, so the test proves nothing:\n%s", cancelled.Load(), stats)
		}
	})
}

// queryAndVerify fails if the reply belongs to another request.
func queryAndVerify(ctx context.Context, client *umad.Client, lid ib.LID, table bool) error {
	if table {
		nodes, err := umad.Table(ctx, client, umad.Address{LID: 1}, mad.AllNodes())
		if err == nil && len(nodes) != 24 {
			err = fmt.Errorf("a table of %d nodes", len(nodes))
		}
		return err
	}
	var port mad.PortInfo
	err := client.Get(ctx, umad.Address{LID: lid}, &port, 0)
	if err == nil && port.LID != lid {
		err = fmt.Errorf("LID %d got the reply of %d", lid, port.LID)
	}
	return err
}

func TestLabRunsTheExamples(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "ctl", `PerformanceSet "host9"[1] PortCounters.SymbolErrorCounter=77`)
		run(t, "go", "test", "-count=1", "-v", "../umad", "-examples").want(0,
			"the SM is master", `the cable leads to "leaf1"`, `"host9 mlx5_0" has 77 symbol errors`)
	})
}
