module dunlin/bench/peer

go 1.24
