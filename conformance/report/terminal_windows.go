package report

import (
	"os"

	"golang.org/x/sys/windows"
)

// understandsEscapes turns escape sequences on. A console prints them as text until it is asked.
func understandsEscapes(terminal *os.File) bool {
	handle := windows.Handle(terminal.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
