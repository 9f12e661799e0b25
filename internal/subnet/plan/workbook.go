package plan

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/thedatashed/xlsxreader"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

const (
	zipMagic         = "PK\x03\x04"
	oldWorkbookMagic = "\xd0\xcf\x11\xe0"
)

// readWorkbook reads each sheet that has a header for cables. The others hold such things as racks and addresses.
func readWorkbook(r io.Reader, t *table) error {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit.Bytes)+1))
	if err = cmp.Or(err, limit.CheckBytes(len(data))); err != nil {
		return err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return input.Damaged(err)
	}
	if err := checkParts(archive); err != nil {
		return err
	}
	book, err := xlsxreader.NewReaderZip(archive)
	if err != nil { // the library also needs parts that are optional, such as the styles
		return fmt.Errorf("its workbook cannot be read (%w); save it again from a spreadsheet, or as CSV", err)
	}
	for _, findLayout := range []func([]string) (layout, bool){layoutOfHeader, layoutOfBareRow} {
		for i := 0; i < len(book.Sheets) && i < len(archive.File); i++ { // sheets that shared a part would be read again and again
			t.start(book.Sheets[i], findLayout)
			if err := t.readSheet(book.ReadRows(book.Sheets[i])); err != nil {
				return err
			}
		}
		if t.hadHeader {
			break
		}
	}
	return nil
}

// readSheet takes all rows even after an error, since the library's goroutine would otherwise wait for ever.
func (t *table) readSheet(rows <-chan xlsxreader.Row) (err error) {
	var cells []string
	for row := range rows {
		cells = cells[:0]
		for _, cell := range row.Cells {
			if at := max(cell.ColumnIndex(), len(cells)); at < maxColumns {
				cells = append(append(cells, make([]string, at-len(cells))...), cell.Value)
			}
		}
		switch {
		case err != nil:
		case row.Error != nil && t.layout != nil:
			err = fmt.Errorf("%s cannot be read (%w); save the sheet as CSV", Cell{Sheet: t.sheet, Row: row.Index}.RowName(), row.Error)
		default:
			err = t.add(row.Index, cells)
		}
	}
	return err
}

// checkParts refuses what the library would take for the end of a sheet, or would crash on.
func checkParts(archive *zip.Reader) error {
	if !slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" }) {
		return errors.New("it is a zip archive, but no .xlsx workbook; save it as .xlsx or CSV")
	}
	size := 0
	for _, part := range archive.File {
		if strings.HasPrefix(part.Name, "xl/media/") {
			continue
		}
		size += int(min(part.UncompressedSize64, uint64(limit.Bytes)+1))
		if err := limit.CheckBytes(size); err != nil {
			return err
		}
	}
	for _, part := range archive.File {
		if strings.HasPrefix(part.Name, "xl/worksheets/") && strings.HasSuffix(part.Name, ".xml") || strings.HasSuffix(part.Name, "Strings.xml") {
			if err := checkXML(part); err != nil {
				return input.Damaged(err)
			}
		}
	}
	return nil
}

func checkXML(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	isSharedString := false
	for decoder := xml.NewDecoder(content); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			isSharedString = isSharedString && token.Name.Local != "c"
			for _, attribute := range token.Attr {
				isSharedString = isSharedString || attribute.Name.Local == "t" && attribute.Value == "s"
				if attribute.Name.Local == "count" && !isCount(attribute.Value) {
					return errors.New("a count is out of range")
				}
			}
		case xml.CharData:
			if isSharedString && bytes.HasPrefix(token, []byte("-")) {
				return errors.New("a cell refers to a text that is not there")
			}
		}
	}
}

// isCount bounds what the library allocates at once. Each cell takes more than 16 bytes.
func isCount(text string) bool {
	count, err := strconv.Atoi(text)
	return err == nil && count >= 0 && count <= limit.Bytes/16
}
