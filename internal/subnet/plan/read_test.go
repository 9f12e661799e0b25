package plan

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func describe(p *Plan) string {
	var cables []string
	for _, c := range p.Cables {
		cables = append(cables, fmt.Sprint(c[0], " - ", c[1]))
	}
	return strings.Join(cables, "; ")
}

func TestTablesReadAlike(t *testing.T) {
	const want = "gpu1 mlx5_0 - leaf1 port 1/3/2; leaf1 port 33 - spine1 port 2"
	const rows = "gpu1,mlx5_0,leaf1,1/3/2\nleaf1,33,spine1,2\n"
	const clean = "From,From Port,To,To Port\n" + rows
	for name, text := range map[string]string{
		"clean":            clean,
		"no header":        "Hall 2\n" + rows,
		"NDT":              "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n" + rows,
		"NDT fields":       "#Fields:STARTDEVICE,STARTPORT,ENDDEVICE,ENDPORT\n" + rows,
		"vendor 1.7":       "A-Node,A-Port,Z-Node,Z-Port,Protocol\n" + rows + "gpu1,2,tor1,7,Ethernet\ngpu1,3,tor1,swp1s0,\n",
		"vendor 1.5":       "Rack,U,Name,HCA/Port,Rack,Name,Name,Port\nR1,2,gpu1,mlx5_0,R2,30,leaf1,1/3/2\nR2,30,leaf1,33,R3,4,spine1,2\n",
		"numbered":         "Device 1,Port 1,Device 2,Port 2\n" + rows + "Device 1,Port 1,Device 2,Port 2\n",
		"bare ports":       "From,Port,To,Port\n" + rows,
		"ports last":       "Node,Node,Port,Port\ngpu1,leaf1,mlx5_0,1/3/2\nleaf1,spine1,33,2\n",
		"ports first":      "src_port,dst_port,src,dst\nmlx5_0,1/3/2,gpu1,leaf1\n33,2,leaf1,spine1\n",
		"semicolons":       "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"tabs":             strings.ReplaceAll(clean, ",", "\t"),
		"spaces":           "From  Port    To      Port\ngpu1  mlx5_0  leaf1   1/3/2\nleaf1 33      spine1  2\n",
		"Markdown":         "| From | Port | To | Port |\n|---|---|---|---|\n| gpu1 | mlx5_0 | leaf1 | 1/3/2 |\n| leaf1 | 33 | spine1 | 2 |\n",
		"Windows":          "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"titles and gaps":  "$ cat plan.csv\nCabling, hall 2,,\n,,,\n" + strings.ReplaceAll(clean, "\n", "\n,,,\nRack 4,,,\n") + "Total,2,,2\n",
		"notes":            "#,From,Port,To,Port,Port Speed,\n#1,gpu1,mlx5_0,leaf1,1/3/2,400,\"two\nlines\"\n#2,leaf1,33,spine1,2,400,5\" longer,x\n",
		"unused ports":     "StartDevice,StartPort,EndDevice,EndPort,State\n" + rows + "leaf1,9,,,\nleaf1,10,N/A,-,\nleaf1,11,x,1,Disabled\n#leaf1,12,x,2\n",
		"forced to text":   "From,Port,To,Port\ngpu1\u00a0, mlx5_0 ,leaf1,'1/3/2\nleaf1,\"=\"\"33\"\"\",spine1,2\n",
		"a second header":  "Host,HCA,Switch,Port\ngpu1,mlx5_0,leaf1,1/3/2\n\nNo,Leaf,Leaf Port,Spine,Spine Port\n1,leaf1,33,spine1,2\n",
		"a header of rows": "Source,,Destination,\nName,Port,Name,Port\n" + rows,
	} {
		if p, err := Read("f", strings.NewReader(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := describe(p); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	const header = "Title\nFrom,Port,To,Port\nleaf1,1,spine1,1\n"
	tests := map[string]string{
		"":                                 "no table of cables",
		"Name,Rack\nleaf1,4\n":             "no table of cables",
		"From,Port,To,Port\n":              "no InfiniBand cable",
		header + ",2,spine1,2\n":           "cell A4 names no device",
		header + "leaf1,TBD,spine1,2\n":    `cell B4 holds "TBD"`,
		header + "leaf1,,spine1,\n":        `cell B4 holds ""`,
		header + "a,\"2,b,2\na,3,b,3\n":    "cell B4 opens a quote",
		"A Port B Port\nx Port 1 y 2\n":    "row 2 has more words",
		oldWorkbookMagic + "\xa1\xb1":      ".xls workbook",
		zipMagic + "cut":                   "damaged or cut off",
		string(zipOf("content.xml", "<a")): "no .xlsx workbook",
	}
	for _, day := range []string{
		"3-Jan", "Jan-03", "03. Mär", "1/3/2002", "1/3/02", "2025-01-03", "2025-01-03 00:00:00", "03.01.2025", "01.03.", "45660", "1月3日", "January 3, 2025",
	} {
		tests[header+"leaf1,2,spine1,\""+day+"\"\n"] = "cell D4 holds the date"
	}
	for text, want := range tests {
		if _, err := Read("f", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func zipOf(namesAndContents ...string) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for i := 0; i < len(namesAndContents); i += 2 {
		part, _ := w.Create(namesAndContents[i])
		_, _ = part.Write([]byte(namesAndContents[i+1]))
	}
	_ = w.Close()
	return data.Bytes()
}

// workbookOf has a sheet of racks, and then one of links whose last cell is given. Style 1 is a date's.
func workbookOf(lastCell, count string) []byte {
	const relation = `xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"`
	text := func(cell, value string) string {
		return `<c r="` + cell + `" t="inlineStr"><is><t>` + value + `</t></is></c>`
	}
	return zipOf(
		"xl/workbook.xml", `<workbook `+relation+`><sheets><sheet name="Racks" r:id="a"/><sheet name="Links" r:id="b"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", `<r><Relationship Id="a" Target="worksheets/a.xml"/><Relationship Id="b" Target="worksheets/b.xml"/></r>`,
		"xl/styles.xml", `<s><cellXfs><xf numFmtId="0"/><xf numFmtId="16"/></cellXfs></s>`,
		"xl/sharedStrings.xml", `<sst count="`+count+`"><si><t>leaf1</t></si></sst>`,
		"xl/worksheets/a.xml", `<w><row r="1">`+text("A1", "R1")+text("B1", "4")+text("C1", "R2")+text("D1", "5")+`</row></w>`,
		"xl/worksheets/b.xml", `<w><row r="2">`+text("B2", "Host")+text("C2", "Port")+text("E2", "Switch")+text("F2", "Port")+`</row>`+
			`<row r="3">`+text("B3", "gpu1")+`<c r="C3"><v>2</v></c><c r="E3" t="s"><v>0</v></c>`+lastCell+`</row></w>`,
	)
}

func TestAWorkbookWithoutStylesIsNotCalledDamaged(t *testing.T) {
	book := zipOf("xl/workbook.xml", "<workbook/>", "xl/_rels/workbook.xml.rels", "<r/>")
	if _, err := Read("f", bytes.NewReader(book)); !strings.Contains(fmt.Sprint(err), "or as CSV") {
		t.Errorf("got %v", err)
	}
}

func TestWorkbooks(t *testing.T) {
	const port = `<c r="F3"><v>7</v></c>`
	for _, test := range []struct{ lastCell, count, want string }{
		{port, "1", "gpu1 port 2 - leaf1 port 7"},
		{`<c r="F3" s="1"><v>45660</v></c>`, "1", `cell F3 of sheet "Links" holds the date "2025-01-03"`},
		{`<c r="F3" t="s"><v>9</v></c>`, "1", `row 3 of sheet "Links" cannot be read`},
		{`<c r="F3" t="s"><v>-1</v></c>`, "1", "damaged"},
		{port + "</row><", "1", "damaged"},
		{port, "99999999999999", "damaged"},
	} {
		p, err := Read("f", bytes.NewReader(workbookOf(test.lastCell, test.count)))
		got := fmt.Sprint(err)
		if err == nil {
			got = describe(p)
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.lastCell, got, test.want)
		}
	}
}
