package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/gorilla/mux"
)

var built int

func router() *mux.Router {
	r := mux.NewRouter()
	if optional, ok := interface{}(r).(interface{ CacheMiddleware(bool) }); ok {
		optional.CacheMiddleware(true)
	}
	r.Use(func(next http.Handler) http.Handler { built++; return next })
	return r
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) { fmt.Fprint(w, body, mux.Vars(req)["id"]) }
}

// last requests the paths in order and gives the last response.
func last(r *mux.Router, paths ...string) (response *httptest.ResponseRecorder) {
	for _, path := range paths {
		response = httptest.NewRecorder()
		r.ServeHTTP(response, httptest.NewRequest("GET", path, nil))
	}
	return response
}

func main() {
	r := router()
	r.Handle("/users/{id}", text("user"))
	fmt.Println("t1", last(r, "/users/1", "/users/2").Body.String() != "user2")
	fmt.Println("works", built == 1)

	api := r.PathPrefix("/api").Subrouter()
	api.NotFoundHandler, api.MethodNotAllowedHandler = text("404"), text("405")
	api.Handle("/a", text("a"))
	api.Handle("/b", text("b"))
	api.Handle("/c", text("c"))
	api.Handle("/post", text("post")).Methods("POST")
	fmt.Println("t2", last(r, "/api/a", "/api/b").Body.String() != "b")
	fmt.Println("t3", last(r, "/api/none", "/api/post", "/api/c").Body.String() != "c")

	r.Use(func(http.Handler) http.Handler { return text("late") })
	fmt.Println("t4", last(r, "/api/a").Body.String() != "late")

	r = router()
	r.Use(mux.CORSMethodMiddleware(r))
	r.Handle("/a", text("a")).Methods("GET")
	last(r, "/a")
	r.Handle("/a", text("a")).Methods("OPTIONS")
	fmt.Println("t5", last(r, "/a").Header().Get("Access-Control-Allow-Methods") != "GET,OPTIONS")

	r = router().StrictSlash(true)
	r.Handle("/users/{id}", text("user"))
	fmt.Println("f1", last(r, "/users/1/", "/users/2").Code != http.StatusOK)
}
