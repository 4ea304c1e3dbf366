; Gives 1060 20 3 046 as one number: a sum of primes, and what three kinds of exception have left.

(define (range from to)
  (if (< from to) (cons from (range (+ from 1) to)) nil))

(define (filter keep list)
  (if list
      (if (keep (car list))
          (cons (car list) (filter keep (cdr list)))
          (filter keep (cdr list)))
      nil))

(define (fold step total list)
  (if list (fold step (step total (car list)) (cdr list)) total))

(define (remainder number divisor)
  (if (< number divisor) number (remainder (- number divisor) divisor)))

(define (sieve list)
  (if list
      (cons (car list)
            (sieve (filter (lambda (n) (< 0 (remainder n (car list)))) (cdr list))))
      nil))

(define primes (sieve (range 2 100)))
(define sum (fold (lambda (a b) (+ a b)) 0))

; Throws the rest of the list from the first large number on. Each frame on the way counts itself,
; and allocates while the exception waits.
(define unwound (cons 0 nil))
(define (search list)
  (if (< 72 (car list))
      (throw list)
      (finally (search (cdr list))
               (set-car! unwound (car (range (+ (car unwound) 1) 30))))))
(define large (try (search primes) (rest) rest))

; A type error, and an exception from a handler.
(define mistake (try (car 5) (error) (if error 9 3)))
(define nested
  (try (try (throw (cons 40 large)) (first) (throw (cons first (range 1 4))))
       (second) (+ (car (car second)) (sum (cdr second)))))

; This would overflow the stack without tail calls.
(define (count-down n) (if (= n 0) 0 (count-down (- n 1))))

(fold (lambda (total part) (+ (* total (car part)) (cdr part)))
      (+ (sum primes) (count-down 1000000))
      (cons (cons 100 (car unwound)) (cons (cons 10 mistake) (cons (cons 1000 nested) nil))))
