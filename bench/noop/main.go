// Command noop is the whole of the image that the container benchmark runs.
package main

func main() {}
