package sysfs

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
)

// Temperatures reads a card's sensors. Only mlx5 has any, and only on recent kernels.
func (f FS) Temperatures(address hw.PCIAddress) ([]hw.Temperature, error) {
	hwmon := f.functionDir(address).At("hwmon")
	monitors, err := hwmon.List()
	var readings []hw.Temperature
	for _, monitor := range monitors {
		files, _ := hwmon.At(monitor).List() // an unreadable one has no sensors
		for _, file := range files {
			sensor, isInput := strings.CutSuffix(file, "_input")
			if !isInput || !strings.HasPrefix(sensor, "temp") {
				continue
			}
			attribute := func(name string) Path { return hwmon.At(monitor, sensor+"_"+name) }
			if celsius, ok := read(attribute("input"), parseMillidegrees).Get(); ok {
				label := read(attribute("label"), verbatim[string]).Or(sensor)
				limit := read(attribute("crit"), parseMillidegrees).Or(0)
				readings = append(readings, hw.Temperature{Sensor: label, Celsius: celsius, Limit: limit})
			}
		}
	}
	return readings, err
}

func parseMillidegrees(s string) (float64, error) {
	n, err := strconv.ParseInt(s, 10, 32)
	return float64(n) / 1000, err
}
