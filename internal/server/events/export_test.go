package events

var Indexed = indexed
