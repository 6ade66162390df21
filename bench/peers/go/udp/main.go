// examples/udp_echo.cpp in Go, and a tester for both.
//
//	go-udp ADDRESS            echoes
//	go-udp ADDRESS CLIENTS    sends for a second, with one packet under way for each client, and prints the count
package main

import (
	"bytes"
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func echo(address *net.UDPAddr) {
	conn := must(net.ListenUDP("udp", address))
	buffer := make([]byte, 65535)
	for {
		count, peer, err := conn.ReadFromUDPAddrPort(buffer)
		conn.WriteToUDPAddrPort(buffer[:must(count, err)], peer)
	}
}

func ask(address *net.UDPAddr, end time.Time) (answers int64) {
	conn := must(net.DialUDP("udp", nil, address))
	conn.SetDeadline(end.Add(10 * time.Second))
	packet, buffer := bytes.Repeat([]byte("x"), 512), make([]byte, 1024)
	for ; time.Now().Before(end); answers++ {
		must(conn.Write(packet))
		if !bytes.Equal(buffer[:must(conn.Read(buffer))], packet) {
			log.Fatal("the echo is wrong")
		}
	}
	return answers
}

func main() {
	address := net.UDPAddrFromAddrPort(must(netip.ParseAddrPort(os.Args[1])))
	if len(os.Args) == 2 {
		echo(address)
	}
	var answers atomic.Int64
	var clients sync.WaitGroup
	end := time.Now().Add(time.Second)
	for range must(strconv.Atoi(os.Args[2])) {
		clients.Go(func() { answers.Add(ask(address, end)) })
	}
	clients.Wait()
	fmt.Println(answers.Load())
}
