// The route of bench/programs/typed.cpp, on net/http and encoding/json: go-typed ADDRESS
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"strconv"
	"unicode/utf8"
)

type order struct {
	Shop  int      `json:"shop"`
	Days  int      `json:"days"`
	Item  string   `json:"item"`
	Count int      `json:"count"`
	Tags  []string `json:"tags"`
}

func place(w http.ResponseWriter, r *http.Request) {
	var made order
	err := json.NewDecoder(r.Body).Decode(&made)
	made.Shop, _ = strconv.Atoi(r.PathValue("shop"))
	made.Days = 7
	if days := r.URL.Query().Get("days"); days != "" {
		made.Days, _ = strconv.Atoi(days)
	}
	length := utf8.RuneCountInString(made.Item)
	if err != nil || made.Shop < 1 || made.Shop > 1_000_000 || made.Days < 1 || made.Days > 30 ||
		length < 1 || length > 40 || made.Count < 1 || made.Count > 100 || len(made.Tags) > 10 {
		http.Error(w, "bad input", http.StatusBadRequest)
		return
	}
	body, _ := json.Marshal(&made)
	w.Header().Set("Content-Type", "application/json")
	w.Write(body)
}

func main() {
	http.HandleFunc("POST /shops/{shop}/orders", place)
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
