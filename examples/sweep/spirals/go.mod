module spirals

go 1.22
