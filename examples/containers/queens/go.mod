module queens

go 1.22
