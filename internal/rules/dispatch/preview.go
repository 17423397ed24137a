package dispatch

// Note names a bead, and gives a reason or a remark about it.
type Note struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Reason string `json:"reason,omitempty"`
}

// Preview is what dispatch would do if every attempt and validation succeeded, and the fleet had room.
// GPUs are counted as the fleet has them.
type Preview struct {
	Waves [][]Note `json:"waves"`
	Left  []Note   `json:"left"`
}
