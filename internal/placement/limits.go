package placement

// Limits returns, by id, the limit of each agent that could run the worker now, full or not.
func (p *Pool) Limits(n Needs) map[string]int {
	limits := map[string]int{}
	for _, a := range p.able(&n) {
		limits[a.ID] = a.Limit
	}
	return limits
}
