// The routes of programs/stores.cpp, on lib/pq and redigo. It is built against Debian's copies of those.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"log"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gomodule/redigo/redis"
	_ "github.com/lib/pq"
)

type note struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

var (
	cancels       = flag.Bool("cancels", true, "cancel a query when its client goes, as dunlin does")
	byID, ofDozen *sql.Stmt
	cache         *redis.Pool
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	return value
}

func contextOf(r *http.Request) context.Context {
	if *cancels {
		return r.Context()
	}
	return context.Background()
}

func answer(w http.ResponseWriter, kind string, body []byte) {
	w.Header().Set("Content-Type", kind)
	w.Write(body)
}

func oneRow(w http.ResponseWriter, r *http.Request) {
	var found note
	err := byID.QueryRowContext(contextOf(r), must(strconv.Atoi(path.Base(r.URL.Path)))).Scan(&found.ID, &found.Text)
	answer(w, "application/json", must(json.Marshal(must(found, err))))
}

// html/template would cost more than this does.
func dozenRows(w http.ResponseWriter, r *http.Request) {
	rows := must(ofDozen.QueryContext(contextOf(r)))
	defer rows.Close()
	notes := make([]note, 0, 12)
	for rows.Next() {
		var each note
		err := rows.Scan(&each.ID, &each.Text)
		notes = append(notes, must(each, err))
	}
	slices.SortFunc(must(notes, rows.Err()), func(a, b note) int { return strings.Compare(a.Text, b.Text) })
	page := append(make([]byte, 0, 2048), "<table>"...)
	for _, each := range notes {
		page = strconv.AppendInt(append(page, "<tr><td>"...), int64(each.ID), 10)
		page = append(append(page, "</td><td>"...), html.EscapeString(each.Text)...)
		page = append(page, "</td></tr>"...)
	}
	answer(w, "text/html; charset=utf-8", append(page, "</table>"...))
}

func get() []byte {
	conn := cache.Get()
	defer conn.Close()
	return must(redis.Bytes(conn.Do("GET", "greeting")))
}

func oneGet(w http.ResponseWriter, r *http.Request) {
	answer(w, "text/plain; charset=utf-8", get())
}

func manyGets(w http.ResponseWriter, r *http.Request) {
	each := must(strconv.Atoi(path.Base(r.URL.Path)))
	var bytes atomic.Int64
	var group sync.WaitGroup
	for range 256 {
		group.Go(func() {
			for range each {
				bytes.Add(int64(len(get())))
			}
		})
	}
	group.Wait()
	fmt.Fprint(w, bytes.Load())
}

func main() {
	flag.Parse()
	db := must(sql.Open("postgres", flag.Arg(1)))
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	byID = must(db.Prepare("SELECT id, text FROM notes WHERE id = $1"))
	ofDozen = must(db.Prepare("SELECT id, text FROM dozen"))
	cache = &redis.Pool{MaxIdle: 256, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", flag.Arg(2)) }}
	http.HandleFunc("/notes/", oneRow)
	http.HandleFunc("/dozen", dozenRows)
	http.HandleFunc("/get", oneGet)
	http.HandleFunc("/gets/", manyGets)
	log.Fatal(http.ListenAndServe(flag.Arg(0), nil))
}
