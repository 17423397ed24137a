package scenario

import "slices"

// Variant is one kind of phase or of distribution, with the fields that it takes besides the one that names the kind.
type Variant struct {
	Name               string
	Required, Optional []string
}

func (v Variant) fields() []string { return slices.Concat(v.Required, v.Optional) }

// Variant returns the fields that a phase with this action takes. Any phase may have a name.
func (a Action) Variant() Variant {
	required := map[Action][]string{Join: {"peer"}, Wait: {"duration"}}[a]
	optional := slices.DeleteFunc(slices.Concat([]string{"name"}, actionFields[a]), func(field string) bool { return slices.Contains(required, field) })
	return Variant{Name: string(a), Required: required, Optional: optional}
}

// DistributionVariant returns the parameters of the distribution of this name.
func DistributionVariant(name string) Variant {
	d := distributions[name]
	return Variant{Name: name, Required: d.required, Optional: slices.Concat(d.optional, []string{"min", "max"})}
}
