package dibs

// A bin needs calls that are relative to a directory, so here each lock is moved aside where it is.
type bin struct{}

func openBin(string) bin { return bin{} }

func (bin) close() {}

func clearBins(string, []string) {}

func (bin) take(path string, wanted selector) (*Lock, error) { return wanted.take(path) }
